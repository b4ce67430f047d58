# Elsas (2005) on BankSearch. Unpack its files (A0001.txt to X1000.txt) into data/banksearch.
collections:
  web-jc:
    path: data/banksearch
    keep: [Java, Commercial Banks]
    published: web-jc
  web-jv:
    path: data/banksearch
    keep: [Java, Visual Basic]
    published: web-jv
recipes: [paper]
methods: [lsa, ica]
dims: [10, 50, 100, 150]
clusters: [5, 10, 15, 20]
seeds: 10
