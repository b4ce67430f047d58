# LSA against ICA with intervals (docs/study.md). docs/performance.md describes the data folder.
collections:
  news-easy: {path: data/text/news-easy.parquet}
  news-hard: {path: data/text/news-hard.parquet}
  bbc: {path: data/raw/bbc.zip}
  german: {path: data/raw/10kgnad.csv, label: 1, text: 2, language: german}
  re0: {path: data/matrices/re0.mat}
  tr41: {path: data/matrices/tr41.mat}
recipes:
  - paper
  - {name: paper-unit, base: paper, unit_rows: true}
methods: [lsa, ica, rotated]
dims: [10, 50, 100]
clusters: [5, 10]
seeds: 10
repeats: 10
