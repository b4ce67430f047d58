"""User edits of the cluster hierarchy, and the text format of the edit log."""

import re
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from docprism.errors import DocprismError, prefix_errors, suggest_match

FILE_HEADER = """\
# Your edits to these clusters, applied from top to bottom on every run.
# After changing this file, run `docprism edit` on its folder.
# The next line says which clusters the edits are for.
"""
SYNTAX_EXAMPLES = {
    "merge": ["2,5", "2,5=Cards"],
    "rename": ["3=Lost cards", "3a=Stolen cards"],
    "split": ["4:3"],
    "move": ["ID=7"],
    "learn": [""],
    "adopt": ["2", "2=Pandemic"],
    "regroup": ["5=2", "5,6=new", "5,6=Cards"],
    "rename-group": ["2=Cards"],
}
NEW_GROUP, NO_GROUP = "new", "none"  # the targets of a Regroup that are neither number nor name
NUMBER_PATTERN = r"\s*(\d{1,9})\s*"
NUMBER_LIST_PATTERN = r"\d{1,9}(?:[\s,;+]+\d{1,9})*"
SUBCLUSTER_PATTERN = r"(?i)\d{1,9}[a-z]{1,2}"
GROUP_NUMBER_PATTERN = rf"(?i)group{NUMBER_PATTERN}"
CONTENT_DIGEST_PATTERN = re.compile(r"(.*)\s\(content ([0-9a-f]{16})\)", re.DOTALL)
SPLIT_CHECKSUM_PATTERN = r"(?:\(parts ([0-9a-f]{8})\))?"
MOVED_COUNT_PATTERN = r"(?:\(moved (\d{1,12})\))?"


class Merge(NamedTuple):
    """Merges `clusters` into one, which gets `name` unless that is empty."""

    clusters: tuple[int, ...]  # numbers, from 1, here and below
    name: str = ""

    def __str__(self) -> str:
        suffix = f"={self.name}" if self.name else ""
        return f"merge {','.join(map(str, self.clusters))}{suffix}"


class Rename(NamedTuple):
    """Sets the name of `cluster`."""

    cluster: int
    name: str

    def __str__(self) -> str:
        return f"rename {self.cluster}={self.name}"


class RenameSubcluster(NamedTuple):
    """Sets the name of `subcluster`."""

    subcluster: str  # such as 3a
    name: str

    def __str__(self) -> str:
        return f"rename {self.subcluster}={self.name}"


class RenameGroup(NamedTuple):
    """Sets the name of `group`."""

    group: str  # its number or its current name
    name: str

    def __str__(self) -> str:
        return f"rename-group {self.group}={self.name}"


class Regroup(NamedTuple):
    """Moves `clusters` to `group`. A name that no group has creates a group with that name."""

    clusters: tuple[int, ...]
    group: str  # a number, a name, NEW_GROUP or NO_GROUP

    def __str__(self) -> str:
        return f"regroup {','.join(map(str, self.clusters))}={self.group}"


class Split(NamedTuple):
    """Splits `cluster`. With a `checksum`, it fails if the parts differ from the recorded ones."""

    cluster: int
    part_count: int = 2
    checksum: str | None = None

    def __str__(self) -> str:
        suffix = f" (parts {self.checksum})" if self.checksum else ""
        return f"split {self.cluster}:{self.part_count}{suffix}"


class Reassign(NamedTuple):
    """Moves a document to `cluster`. With a `digest`, it survives a renumbering of the rows."""

    document_id: str
    cluster: int
    digest: int | None = None

    def __str__(self) -> str:
        content = _format_digest(self.digest)
        return f"move {' '.join(self.document_id.splitlines())}={self.cluster}{content}"


class Learn(NamedTuple):
    """Makes the moved documents examples. `moved_count` records how many others followed them."""

    moved_count: int | None = None

    def __str__(self) -> str:
        return "learn" + ("" if self.moved_count is None else f" (moved {self.moved_count})")


class Adopt(NamedTuple):
    """Makes a proposed `theme` a cluster. The `digest` of its typical document identifies it."""

    theme: int
    name: str = ""  # empty for the proposed name
    digest: int | None = None

    def __str__(self) -> str:
        name = f"={self.name}" if self.name else ""
        return f"adopt {self.theme}{name}{_format_digest(self.digest)}"


def _format_digest(digest: int | None) -> str:
    return "" if digest is None else f" (content {digest:016x})"


Edit: TypeAlias = (
    Merge | Rename | RenameSubcluster | RenameGroup | Regroup | Split | Reassign | Learn | Adopt
)


class EditLog(NamedTuple):
    """The contents of an edits file."""

    fingerprint: str | None  # of the clustering that the edits apply to
    edits: list[Edit]
    comments: tuple[tuple[int, str], ...] = ()  # user comments, as (preceding edit count, text)
    base_count: int = 0  # the number of edits that the results had when the report wrote this file

    def applies_to(self, fingerprint: str) -> bool:
        """Return whether the log is empty, has no fingerprint, or matches `fingerprint`."""
        return not self.edits or self.fingerprint in (None, fingerprint)

    def list_unapplied(self, applied: list[Edit]) -> list[Edit]:
        """Return the edits that `applied` lacks. Its first `base_count` predate this file."""
        return find_unapplied_edits(self.edits, applied[self.base_count :])

    def __str__(self) -> str:
        lines = sorted([*self.comments, *enumerate(map(str, self.edits))], key=itemgetter(0))
        body = "".join(f"{line}\n" for _, line in lines)
        return f"{FILE_HEADER}clusters {self.fingerprint}\n{body}"


def is_prefix(prefix: Sequence[Edit], edits: Sequence[Edit]) -> bool:
    """Return whether `edits` starts with `prefix`. A checksum that one side lacks is ignored."""

    def is_same_edit(first: Edit, second: Edit) -> bool:
        pairs = zip(first, second, strict=False)
        return type(first) is type(second) and all(a == b or None in (a, b) for a, b in pairs)

    return len(prefix) <= len(edits) and all(map(is_same_edit, prefix, edits))


def format_edits(edits: Sequence[Edit]) -> list[str]:
    """Return the line of each of `edits` as a user writes it, without digests and checksums."""
    lines = []
    for edit in edits:
        match edit:
            case Split():
                lines.append(str(edit._replace(checksum=None)))
            case Learn():
                lines.append(str(Learn()))
            case Reassign() | Adopt():
                lines.append(str(edit._replace(digest=None)))
            case _:
                lines.append(str(edit))
    return lines


def find_unapplied_edits(requested: list[Edit], applied: list[Edit]) -> list[Edit]:
    """Return `requested` without its start, if `applied` has all of it or ends with that start."""
    for start in range(len(applied)):
        overlap = applied[start : start + len(requested)]
        if is_prefix(overlap, requested):
            return requested[len(overlap) :]
    return requested


def parse_edit(kind: str, text: str) -> Edit:
    """Return the edit for a flag's name `kind` and value `text`, such as "merge" and "2,5"."""
    if kind not in SYNTAX_EXAMPLES:
        suggestion = (
            suggest_match(kind, SYNTAX_EXAMPLES) or f" Use one of: {', '.join(SYNTAX_EXAMPLES)}."
        )
        raise DocprismError(f"'{kind}' is not an edit.{suggestion}")
    text = text.strip()
    target, _, value = (" ".join(part.split()) for part in text.partition("="))
    if kind == "merge" and not target.isdecimal() and re.fullmatch(NUMBER_LIST_PATTERN, target):
        return Merge(_parse_numbers(target), value)
    split_pattern = rf"{NUMBER_PATTERN}(?::{NUMBER_PATTERN})?{SPLIT_CHECKSUM_PATTERN}"
    if kind == "split" and (match := re.fullmatch(split_pattern, text)):
        return Split(int(match[1]), int(match[2] or 2), match[3])
    if value and (edit := _parse_assignment(kind, target, value)):
        return edit
    digest_match = CONTENT_DIGEST_PATTERN.fullmatch(text)
    body, digest = (digest_match[1], int(digest_match[2], 16)) if digest_match else (text, None)
    document, _, cluster = body.rpartition("=")
    if kind == "move" and document.strip() and re.fullmatch(NUMBER_PATTERN, cluster):
        return Reassign(document.strip(), int(cluster), digest)
    theme, _, name = body.partition("=")
    if kind == "adopt" and re.fullmatch(NUMBER_PATTERN, theme):
        return Adopt(int(theme), " ".join(name.split()), digest)
    if kind == "learn" and (match := re.fullmatch(MOVED_COUNT_PATTERN, text)):
        return Learn(int(match[1]) if match[1] else None)
    examples = ", or ".join(f"{kind} {example}" for example in SYNTAX_EXAMPLES[kind])
    raise DocprismError(f"'{kind} {text}' cannot be read. Write it as: {examples}")


def _parse_assignment(kind: str, target: str, value: str) -> Edit | None:
    """Return the rename or regroup edit "`kind` `target`=`value`", or None if it is neither."""
    if kind == "rename" and re.fullmatch(NUMBER_PATTERN, target):
        return Rename(int(target), value)
    if kind == "rename" and re.fullmatch(SUBCLUSTER_PATTERN, target):
        return RenameSubcluster(target.lower(), value)
    is_group_rename = kind == "rename-group" or (
        kind == "rename" and re.fullmatch(GROUP_NUMBER_PATTERN, target)
    )
    if is_group_rename and (group := _parse_group(target)):
        return RenameGroup(group, value)
    if (
        kind == "regroup"
        and re.fullmatch(NUMBER_LIST_PATTERN, target)
        and (group := _parse_group(value))
    ):
        return Regroup(_parse_numbers(target), group)
    return None


def _parse_group(text: str) -> str | None:
    """Return the group number, keyword or name in `text`, or None if it is none of these."""
    if match := re.fullmatch(GROUP_NUMBER_PATTERN, text) or re.fullmatch(NUMBER_PATTERN, text):
        return str(int(match[1]))
    if text.lower() in (NEW_GROUP, NO_GROUP):
        return text.lower()
    # A mistyped number must not become the name of a new group.
    is_name = any(map(str.isalpha, text)) and not re.fullmatch(SUBCLUSTER_PATTERN, text)
    return text if is_name else None


def _parse_numbers(text: str) -> tuple[int, ...]:
    """Return the distinct numbers in `text`, in order."""
    return tuple(dict.fromkeys(map(int, re.findall(r"\d+", text))))


def parse_edits(lines: Iterable[str]) -> EditLog:
    """Return the edit log in `lines`. An error names the line number."""
    fingerprint, edits, comments, base_count = None, list[Edit](), [], 0
    for line_number, line in enumerate(lines, start=1):
        kind, text, *_ = *line.split(maxsplit=1), "", ""
        kind = kind.lower().removeprefix("--").removesuffix(":").replace("_", "-")
        if kind == "clusters":
            fingerprint = text.strip()
        elif kind == "after" and re.fullmatch(NUMBER_PATTERN, text):
            base_count = int(text)
        elif kind.startswith("#"):
            if line.strip() not in FILE_HEADER.splitlines():
                comments.append((len(edits), line.strip()))
        elif kind:
            with prefix_errors(f"line {line_number}"):
                edits.append(parse_edit(kind, text))
    return EditLog(fingerprint, edits, tuple(comments), base_count)
