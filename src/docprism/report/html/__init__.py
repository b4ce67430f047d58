"""The self-contained HTML report: its view data, templates, styles and scripts."""
