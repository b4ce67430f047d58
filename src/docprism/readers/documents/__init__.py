"""Text extraction from files that each hold one document."""
