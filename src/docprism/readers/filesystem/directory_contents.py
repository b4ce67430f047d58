"""Classification of the files of a directory or archive as documents, tables or skipped."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from docprism.config.input_formats import (
    CONVERSION_HINTS,
    SPLIT_FORMATS,
    detect_format_from_name,
    get_suffix,
    get_table_format,
)
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers import size_limits
from docprism.readers.corpus import SkippedInput
from docprism.readers.document_splitting import is_split_requested, split_document
from docprism.readers.documents.text_extraction import ExtractedDocument, extract_document
from docprism.readers.filesystem.file_names import (
    METADATA_NAME_PATTERN,
    MIN_DIRECTORY_DOCUMENTS,
    NON_TEXT_NAME_PATTERN,
    is_system_name,
)
from docprism.readers.filesystem.members import Member, PathParts
from docprism.readers.read_options import apply_fitted_encoding, apply_fitted_layout
from docprism.readers.tabular.mailboxes import MBOX_SEPARATOR
from docprism.readers.tabular.table import Table
from docprism.readers.tabular.table_formats import (
    TABLE_FORMATS,
    detect_format_from_content,
    parse_table,
)

CHAT_FILENAME_PATTERN = re.compile(r"whatsapp|^_?chat\.txt$", re.IGNORECASE)


class DirectoryContents:
    """The classified `members` of a directory. Documents are read at once, tables on demand."""

    def __init__(
        self, members: Iterable[Member], source: Source, fitted_source: Source | None
    ) -> None:
        self._source, self._fitted_source = source, fitted_source
        self._is_split_requested = is_split_requested(source, fitted_source)
        self.documents: dict[PathParts, ExtractedDocument] = {}
        self.table_files: dict[PathParts, tuple[Member, str]] = {}  # (member, file format)
        self.skipped: list[SkippedInput] = []
        for member in members:
            with self._skip_on_error(member.parts):
                self._add_member(member)

    @property
    def document_count(self) -> int:
        """The number of documents, excluding metadata files such as a README."""
        return sum(not METADATA_NAME_PATTERN.match(parts[-1]) for parts in self.documents)

    def skip_files(self, files: Iterable[PathParts], reason: str) -> None:
        """Record each of `files` as skipped for `reason`."""
        self.skipped += [SkippedInput("/".join(parts), reason) for parts in files]

    def read_tables(self, records_only: bool) -> dict[PathParts, Table]:
        """Return the parsed tables that have rows, and remove them from `table_files`.

        With `records_only`, only formats whose rows are complete documents are parsed.
        """
        tables = {}
        for parts, (member, file_format) in list(self.table_files.items()):
            if not records_only or TABLE_FORMATS[file_format].has_document_rows:
                del self.table_files[parts]
                with self._skip_on_error(parts):
                    tables[parts] = self._read_table(member, file_format)
        return tables

    @contextmanager
    def _skip_on_error(self, parts: PathParts) -> Iterator[None]:
        """Record the file `parts` as skipped on any error except one of size or memory."""
        try:
            yield
        except size_limits.SizeLimitError as error:
            raise size_limits.SizeLimitError(f"{'/'.join(parts)}: {error}") from None
        except DocprismError as error:
            self.skip_files([parts], str(error).removesuffix("."))
        except MemoryError:
            raise
        except Exception:  # noqa: BLE001 (a library's message might contain input text)
            self.skip_files([parts], "damaged, or not what its name says")

    def _add_member(self, member: Member) -> None:
        """Add `member` to `documents` or `table_files`, or raise with the reason to skip it."""
        parts = member.parts
        if not parts or any(map(is_system_name, parts)):
            raise DocprismError("hidden or system file")
        if parts in self.documents or parts in self.table_files:
            raise DocprismError("a second file of the same name")
        if file_format := self._get_table_format(name := parts[-1]):
            self.table_files[parts] = member, file_format
            return
        if get_suffix(name) not in ("", ".txt"):  # these may be exports of many records
            size_limits.check_document_size("the file", member.size)
        content = size_limits.decompress_if_gzipped(member.read_bytes())
        source = apply_fitted_encoding(self._fitted_source, self._source, content)
        if file_format := _detect_export_format(name, content, source):
            self.table_files[parts] = member._replace(read=lambda: content), file_format
        else:
            size_limits.check_document_size("the file", len(content))
            document = extract_document(name.removesuffix(".gz"), content, source)
            if document.markup and not self._may_split():
                document = document._replace(markup="")  # it would double the memory
            self.documents[parts] = document

    def _may_split(self) -> bool:
        """Return whether records were requested, or the documents are too few to fit."""
        is_small = self._fitted_source is None and len(self.documents) < MIN_DIRECTORY_DOCUMENTS
        return is_small or self._is_split_requested

    def split_documents(self) -> tuple[dict[PathParts, Table], str | None]:
        """Remove the XML records and transcripts from `documents`; return them and their format.

        Unless that was requested, most documents must be such, with many rows on average.
        """
        if not self._may_split() or (self.table_files and self._source.format not in SPLIT_FORMATS):
            return {}, None
        tables, formats = {}, Counter[str]()
        for parts, document in self.documents.items():
            with suppress(DocprismError):  # it remains a document
                if not METADATA_NAME_PATTERN.match(parts[-1]) and (
                    split := split_document(document, self._source, self._fitted_source)
                ):
                    tables[parts] = split[0]
                    formats[split[1]] += 1
        row_count = sum(len(table.row_numbers) for table in tables.values())
        has_many_rows = row_count >= MIN_DIRECTORY_DOCUMENTS * len(tables)
        is_plain = has_many_rows and 2 * len(tables) > self.document_count
        if not tables or not (self._is_split_requested or is_plain):
            return {}, None
        for parts in tables:
            del self.documents[parts]
        return tables, formats.most_common(1)[0][0]

    def _get_table_format(self, name: str) -> str | None:
        """Return the table format of `name`, or None for a possible document. Raise if neither."""
        file_format = detect_format_from_name(name)
        if NON_TEXT_NAME_PATTERN.search(name):
            raise DocprismError("not text")
        if file_format is None and (hint := CONVERSION_HINTS.get(get_suffix(name))):
            raise DocprismError(hint)
        if file_format is not None and file_format not in TABLE_FORMATS:
            raise DocprismError("a matrix or archive, which needs a collection of its own")
        file_format = get_table_format(name, self._source)
        if file_format and METADATA_NAME_PATTERN.match(name):
            raise DocprismError("a file about the data")
        return file_format

    def _read_table(self, member: Member, file_format: str) -> Table:
        content = size_limits.decompress_if_gzipped(member.read_bytes())
        source = apply_fitted_encoding(self._fitted_source, self._source, content)
        source = apply_fitted_layout(
            self._fitted_source, file_format, member.parts[-1], content, source
        )
        table = parse_table(file_format, content, source)
        if not table.row_numbers:
            raise DocprismError("a table with no rows")
        return table


def _detect_export_format(name: str, content: bytes, source: Source) -> str | None:
    """Return the format of `content` if it is an export of many records, else None."""
    file_format = detect_format_from_content(content, source)
    if file_format == "mbox":  # a single email may start with the same line
        has_multiple_messages = get_suffix(name) != ".eml" and MBOX_SEPARATOR.search(content, 5)
        return file_format if has_multiple_messages else None
    if file_format == "whatsapp":  # any other transcript is a single document
        return file_format if CHAT_FILENAME_PATTERN.search(name) else None
    if file_format == "jsonl":
        return None if "." in name else file_format
    return None if file_format == "xml" else file_format
