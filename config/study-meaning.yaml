# study.yaml's question, asked of sentence embeddings (docs/study.md). k is the number of classes.
collections:
  agnews: {path: data/meaning/agnews.parquet, clusters: 4}
  bbc: {path: data/meaning/bbc.parquet, clusters: 5}
  complaints: {path: data/meaning/complaints.parquet, clusters: 9}
recipes:
  - {name: meaning, base: paper, tokens: standard, view: meaning}
  - {name: meaning-unit, base: meaning, unit_rows: true}
methods: [lsa, ica, rotated]
dims: [10, 50, 100]
seeds: 10
repeats: 5
