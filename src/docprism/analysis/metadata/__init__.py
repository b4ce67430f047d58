"""Type inference for passthrough columns, and their breakdowns by cluster."""
