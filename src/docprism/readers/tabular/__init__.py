"""Parsers that convert tabular and record formats to a `Table`."""
