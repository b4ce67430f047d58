"""The `docprism` command."""
