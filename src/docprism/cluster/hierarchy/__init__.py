"""The levels above and below the clusters: groups and subclusters."""
