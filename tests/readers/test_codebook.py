"""Codebooks as people keep them."""

import pytest
import xlsxwriter

from docprism.config.categories import Category
from docprism.errors import DocprismError
from docprism.readers.codebook import read_codebook

FULL = [
    Category("Fees, charges", "What we bill", ("fee", "charge"), "Money"),
    Category("Cartes perdues", "", (), ""),
]
NAMES = [Category("Fees, charges"), Category("Code"), Category("Réclamation")]


def read_content(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_codebook(str(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.csv",
            'name,description,keywords,group\n"Fees, charges",What we bill,"fee, charge",Money\n'
            "Cartes perdues,,,\n",
        ),
        (
            "a.csv",
            "\ufeffOur codebook;;;\r\n\r\nGroup;NAME;Definition;Keywords\r\n"
            "Money;Fees, charges;What we bill;fee, charge\r\n;;;\r\n; Cartes  perdues\r\n",
        ),
        (
            "a.txt",
            "Code\tLabel\tTheme\tMemo\tTerms\n1\tFees, charges\tMoney\tWhat we bill\tfee|charge\n"
            "2\tCartes perdues\t\t\t\n",
        ),
        (
            "a.csv",
            'Category,Subcategory,Description,Keywords\nMoney,"Fees, charges",What we bill,'
            "fee; charge\n,Cartes perdues,,\n",
        ),
        (
            "a.json",
            '[{"name": "Fees, charges", "description": "What we bill", "group": "Money", '
            '"keywords": ["fee", "charge"]}, {"name": "Cartes perdues"}]',
        ),
    ],
)
def test_tables_give_the_same_categories(tmp_path, name, content):
    assert read_content(tmp_path, name, content) == FULL


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Fees, charges\0\nCode\n\nRéclamation\n"),
        ("a.txt", "Fees, charges\r\nCode\r\nRéclamation".encode("utf-16")),
        ("a.md", "- Fees, charges\n- Code\n- Réclamation\n"),
        ("a.csv", 'Name\n"Fees, charges"\nCode\nRéclamation\n'),
        ("a.csv", "Fees, charges\nCode\nRéclamation\n"),
        ("a.csv", "Survey 2026\nCategories\nFees, charges\nCode\nRéclamation\n"),
    ],
)
def test_lists_give_the_same_names(tmp_path, name, content):
    assert read_content(tmp_path, name, content) == NAMES


def test_workbook_with_a_title_and_merged_groups(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("B1", "Codes")
        sheet.write_row("B3", ["Group", "Name"])
        sheet.merge_range("B4:B5", "Money")
        sheet.write_column("C4", ["Fees", 401])
    expected = [Category("Fees", group="Money"), Category("401", group="Money")]
    assert read_codebook(str(tmp_path / "a.xlsx")) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,group\nFees,a\nCards,a\nFEES,b\n", "'FEES' is in both row 2 and row 4"),
        ("name,description\nFees,a\n,Lost cards\n", "row 3 has no name"),
        ("Fees;What we bill\nCards;Lost ones\n", "none is headed 'name'"),
        ("name,description\n", "lists no category"),
        ("", "empty"),
        ("\n".join(f"name {number}" for number in range(1001)), "limit is 1,000"),
    ],
    ids=range(6),
)
def test_mistakes_are_named(tmp_path, content, message):
    with pytest.raises(DocprismError, match=f"a.csv.*{message}"):
        read_content(tmp_path, "a.csv", content)
