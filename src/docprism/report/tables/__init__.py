"""Result tables, and their rendering as Markdown, LaTeX and plain text."""
