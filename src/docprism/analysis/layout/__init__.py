"""The two-dimensional layout of the documents on the report's map."""
