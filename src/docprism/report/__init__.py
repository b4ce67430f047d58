"""Presentation of results: tables, charts, the HTML report, the workbook and the run summary."""
