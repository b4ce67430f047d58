"""Sentence embeddings: downloading, converting, verifying and running an encoder."""
