"""Copy the current checkpoint's model to model.parquet."""

from pathlib import Path

from docprism.workflow.outputs.history import copy_current_model


def main(receipt: Path, model: Path) -> None:
    copy_current_model(model, receipt)
