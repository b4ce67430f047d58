"""Readers that convert files, directories and in-memory data to a `Corpus`."""
