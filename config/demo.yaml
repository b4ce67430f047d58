# The paper's grid on docstrings of installed libraries: a distant pair and a close one.
collections:
  distant:
    docstrings: [nltk, sqlalchemy]
  close:
    docstrings: [numpy, scipy]
embeddings: none  # so that it needs no download
recipes: [recommended, paper]
methods: [lsa, ica]
dims: [10, 50, 100, 150]
clusters: [5, 10, 15, 20]
topics:
  axes: [20]
