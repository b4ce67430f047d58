"""Config keys, their validation and their defaults. Nothing here reads a document."""
