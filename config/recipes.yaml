# The built-in recipes. Vary one in your own config: {name: paper-unit, base: paper, unit_rows: true}
recommended: {}  # the defaults, which README.md lists
paper:
  tokens: paper
  weighting: counts
  min_df: 5
  unit_documents: false
  drop_repeats: false
  sample: all
  sphere: true
  unit_rows: false
  covariance: diagonal
  starts: 10
  seeding: random
  start_iterations: 500
  start_sample: all
  scale_axes: true
  tolerance: 1.0e-6
  finish: best
