"""Traversal and reading of directories and archives."""
