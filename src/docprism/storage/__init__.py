"""Every stored format. Files are Parquet, CSV or JSON, written whole or not at all."""
