"""Parser for XML of records: a row for each repeated element, and a column for each path in it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.corpus import SkippedInput
from docprism.readers.documents.markup import parse_xml
from docprism.readers.documents.text_extraction import decode_page
from docprism.readers.tabular.bibliography import build_reference_table
from docprism.readers.tabular.record_tables import build_table_from_records
from docprism.readers.tabular.table import Table, matches_name, normalize_name

Element: TypeAlias = Any  # lxml has no type annotations

# Solr, MySQL and others give each field a generic tag, and its name in an attribute.
GENERIC_TAGS = {"field", "column", "property", "str", "arr", "int", "long", "float", "date", "bool"}
SAMPLE_RECORDS = 20
ARTICLE = "MedlineCitation.Article"
# For each of the bibliography's STANDARD_COLUMNS, its paths in EndNote and in PubMed.
REFERENCE_PATHS = (
    f"titles.title {ARTICLE}.ArticleTitle",
    f"abstract {ARTICLE}.Abstract.AbstractText",
    f"dates.year {ARTICLE}.Journal.JournalIssue.PubDate.Year",
    f"contributors.authors.author {ARTICLE}.AuthorList.Author.LastName",
    f"titles.secondary-title periodical.full-title {ARTICLE}.Journal.Title",
    "keywords.keyword MedlineCitation.KeywordList.Keyword",
    "electronic-resource-num PubmedData.ArticleIdList.ArticleId",
)
LIST_PATHS = set(f"{REFERENCE_PATHS[3]} {REFERENCE_PATHS[5]}".split())  # authors and keywords


class NoRecordsError(DocprismError):
    """The XML is one document."""


def parse_xml_records(content: bytes, source: Source) -> Table:
    """Return the records in `content` as a table. Nested elements get dotted column names."""
    elements, other_elements = _find_records(parse_xml(decode_page(content, source)), source)
    records = list(map(_flatten_record, elements))
    if any(path in record for record in records for path in REFERENCE_PATHS[0].split()):
        table = build_reference_table(records, REFERENCE_PATHS, source)
    else:
        table = build_table_from_records(records, source)
    _add_short_names(table)
    tag = _get_name(elements[0])
    table.notes.append(f"each element <{tag}> was read as a record")
    table.skipped = [
        SkippedInput(f"<{_get_name(element)}> on line {element.sourceline}", f"not a <{tag}>")
        for element in other_elements
    ]
    return table


def _add_short_names(table: Table) -> None:
    """Give each column of `table` the end of its path as an alias, if that is unambiguous."""
    aliases = [normalize_name(name.rpartition(".")[2]) for name in table.column_names]
    alias_counts = Counter([*aliases, "id", "label"])  # a nested id or label is not the record's
    table.columns = [
        column._replace(aliases=(alias,)) if alias_counts[alias] == 1 else column
        for column, alias in zip(table.columns, aliases, strict=True)
    ]


def _find_records(root: Element, source: Source) -> tuple[list[Element], list[Element]]:
    """Return the outermost repeated elements with most of the text, and other nested elements.

    An element that has one of `source.text` is a record even if it is the only one.
    """
    elements, other_elements = [root], []
    match = None
    while children := [child for element in elements for child in element]:
        sizes: Counter[str] = Counter()
        for child in children:
            sizes[child.tag] += _measure_text(child)
        [(tag, size)] = sizes.most_common(1)
        elements = [child for child in children if child.tag == tag]
        other_elements += [child for child in children if child.tag != tag and len(child)]
        if _has_columns(elements, source):
            match = elements, list(other_elements)
        if len(elements) > 1 and not _are_containers(elements):
            if not match and 2 * size > _measure_text(root):
                match = elements, other_elements
            break
    if not match:
        raise NoRecordsError("the XML has no repeated element that holds most of its text.")
    return match


def _measure_text(element: Element) -> int:
    """Return the length of the text and the attribute values in `element`."""
    length = element.xpath("string-length(normalize-space())")
    return int(length) + sum(map(len, element.xpath(".//@*", smart_strings=False)))


def _are_containers(elements: list[Element]) -> bool:
    """Return whether `elements` hold only nested elements of one tag, as pages of records do."""
    children = [child for element in elements for child in element]
    return (
        len({child.tag for child in children}) == 1
        and not any("id" in element.attrib or _has_text(element) for element in elements)
        and all(len(child) and not _has_text(child) for child in children)
    )


def _has_columns(elements: list[Element], source: Source) -> bool:
    """Return whether `elements` have one of `source.text`, or a reference's title, as a field."""
    if not source.text or _are_containers(elements):
        return False
    paths = {path for element in elements[:SAMPLE_RECORDS] for path in _flatten_record(element)}
    names = [*map(str, source.text), *REFERENCE_PATHS[0].split()]
    return any(matches_name(path, name) for path in paths for name in names)


def _has_text(element: Element) -> bool:
    """Return whether `element` has text outside its children."""
    return any(text and text.strip() for text in (element.text, *(child.tail for child in element)))


def _get_name(element: Element) -> str:
    tag: str = element.tag.rpartition("}")[2]
    return (tag in GENERIC_TAGS and element.get("name")) or tag


def _flatten_record(element: Element) -> dict[str, str]:
    """Return the cells of `element` by dotted path. A repeated path has a line for each value."""
    values: dict[str, list[str]] = {}
    for path, value in _iter_fields(element, ()):
        values.setdefault(".".join(path) or "text", []).append(value)
    return {path: ("; " if path in LIST_PATHS else "\n").join(values[path]) for path in values}


def _iter_fields(element: Element, path: tuple[str, ...]) -> Iterator[tuple[Iterable[str], str]]:
    """Yield the path and the value of each attribute and text in `element`, which is at `path`."""
    for name, value in element.items():
        if value != _get_name(element):
            yield (*path, name.rpartition("}")[2]), value
    if _has_text(element):
        yield path, " ".join(filter(None, map(str.strip, element.itertext())))
    else:
        for child in element:
            yield from _iter_fields(child, (*path, _get_name(child)))
