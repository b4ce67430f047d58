"""Vega-Lite chart specifications, and their rendering as image files."""
