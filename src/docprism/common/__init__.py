"""Array types and small utilities that several packages use."""
