"""Cluster names, keywords and key phrases, extracted from the documents."""
