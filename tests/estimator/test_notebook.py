"""The example notebook runs, and shows its tables and plots."""

import nbformat
import pytest
from nbclient import NotebookClient

from support import ROOT

NOTEBOOK = ROOT / "examples/tour.ipynb"


def list_code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_notebook_is_stored_without_outputs():
    assert not any(cell.outputs for cell in list_code_cells(nbformat.read(NOTEBOOK, 4)))


@pytest.mark.encoder
def test_notebook_runs_and_displays_tables_and_plots(tmp_path):
    client = NotebookClient(nbformat.read(NOTEBOOK, 4), resources={"metadata": {"path": tmp_path}})
    notebook = client.execute()
    nbformat.write(notebook, tmp_path / NOTEBOOK.name)  # to look at after a failure

    def list_results(prefix):
        cells = list_code_cells(notebook)
        return [cell.outputs[-1].data for cell in cells if cell.source.startswith(prefix)]

    assert ["image/png" in result for result in list_results("model.plot_")] == [True] * 5
    tables = list_results(("model.clusters_", "model.search_documents"))
    assert [">label</th>" in result["text/html"] for result in tables] == [True] * 2
