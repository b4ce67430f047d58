"""Translation of the exceptions that parsing libraries raise into `DocprismError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from docprism.errors import DocprismError, prefix_errors
from docprism.readers.size_limits import SizeLimitError


@contextmanager
def translate_read_errors(path: str) -> Iterator[None]:
    """Re-raise any exception in the block as a `DocprismError` that names the file `path`."""
    with prefix_errors(Path(path).name or path):
        try:
            yield
        except DocprismError:
            raise
        except MemoryError:
            raise SizeLimitError(
                "there is not enough memory to read it. Give the run more, or split the input."
            ) from None
        except Exception as error:
            raise DocprismError(
                f"the file cannot be read ({error}). Check its completeness and its suffix."
            ) from error
