# The answer against two embedding pipelines, all told the number of classes (docs/study.md).
# benchmarks/peer_partitions.py writes peers/, and docs/performance.md describes the data folder.
collections:
  bbc:
    path: data/meaning/bbc.parquet
    clusters: 5
    partitions:
      minilm-kmeans: peers/bbc-minilm-kmeans.csv
      bertopic-k: peers/bbc-bertopic-k.csv
  complaints:
    path: data/meaning/complaints.parquet
    clusters: 9
    partitions:
      minilm-kmeans: peers/complaints-minilm-kmeans.csv
      bertopic-k: peers/complaints-bertopic-k.csv
  tweet89:
    path: data/meaning/tweet89.parquet
    clusters: 89
    partitions:
      minilm-kmeans: peers/tweet89-minilm-kmeans.csv
      bertopic-k: peers/tweet89-bertopic-k.csv
  banking77:
    path: data/meaning/banking77.parquet
    clusters: 77
    partitions:
      minilm-kmeans: peers/banking77-minilm-kmeans.csv
      bertopic-k: peers/banking77-bertopic-k.csv
repeats: 5
