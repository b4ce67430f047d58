"""Apply the user's edits to the model, and make the result the collection's checkpoint."""

from pathlib import Path

from docprism.cluster.model.edits import EditLog
from docprism.workflow.outputs.publishing import publish_edited_model


def main(edits: EditLog, refit: bool, receipt: Path, **_inputs: Path | list[Path]) -> None:
    publish_edited_model(receipt.parents[1], edits, refit)
    receipt.touch()
