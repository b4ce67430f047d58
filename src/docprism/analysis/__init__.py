"""Descriptions and evaluations of a clustering: names, breakdowns, a 2-D layout and scores."""
