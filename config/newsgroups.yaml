# The paper's grid on two pairs of newsgroups, which stand in for WEB-JC and WEB-JV.
# Unpack 20 Newsgroups into data/20news; the train and test halves of "bydate" are joined.
collections:
  news-easy:
    path: data/20news
    keep: [comp.windows.x, rec.sport.baseball]
  news-hard:
    path: data/20news
    keep: [comp.sys.ibm.pc.hardware, comp.sys.mac.hardware]
recipes: [paper]
methods: [lsa, ica]
dims: [10, 50, 100, 150]
clusters: [5, 10, 15, 20]
seeds: 10
