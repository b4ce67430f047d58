"""The part of a large input that one job reads."""

from typing import Literal, NamedTuple


class Shard(NamedTuple):
    """A range of a directory's files, or one of `shard_count` equal ranges of a table file."""

    chunk_bytes: int  # bytes of a table to hold in memory at a time
    size: int = 0  # estimated bytes of text
    number: int = 1
    shard_count: int = 1
    content_type: Literal["pages", "tables", "documents"] = "pages"
    first_file: str = ""  # from here to `last_file` inclusive, in reading order
    last_file: str = ""
    common_directory: str = ""  # the path prefix of all tables in the directory
    header_file: str = ""  # the first table, whose header applies to tables without one
    fingerprint: str = ""  # of the shard's files, so that unchanged shards are not reread

    def get_range(self, total: int) -> range:
        """Return this shard's part of the indices below `total`."""
        start = total * (self.number - 1) // self.shard_count
        return range(start, total * self.number // self.shard_count)
