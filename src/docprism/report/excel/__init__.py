"""The Excel workbook of a collection."""
