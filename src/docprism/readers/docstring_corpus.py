"""The demo corpus: docstrings of installed libraries, labeled by library."""

import ast
import zlib
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.corpus import Corpus, build_text_corpus, to_string_array

MAX_DOCSTRINGS_PER_LIBRARY = 1000
MIN_DOCSTRING_LENGTH = 200
DOCUMENTED_NODE_TYPES = ast.Module, ast.ClassDef, ast.FunctionDef


def read_docstrings(source: Source) -> Corpus:
    """Return a corpus of distinct docstrings from the libraries in `source.docstrings`."""
    ids: list[str] = []
    labels: list[str] = []
    texts: list[str] = []
    for library in source.docstrings:
        id_by_text: dict[str, str] = {}
        for document_id, text in _iter_docstrings(library):
            id_by_text.setdefault(text, document_id)
            if len(id_by_text) == MAX_DOCSTRINGS_PER_LIBRARY:
                break
        ids += id_by_text.values()
        labels += [library] * len(id_by_text)
        texts += id_by_text
    texts = [text.encode(errors="replace").decode() for text in texts]  # lone surrogates
    return build_text_corpus(ids, labels, to_string_array(texts))


def _iter_docstrings(library: str) -> Iterator[tuple[str, str]]:
    """Yield ("file:line", docstring) for the long docstrings of `library`, without importing it."""
    spec = find_spec(library)
    if spec is None or spec.origin is None:
        raise DocprismError(f"the library '{library}' is not installed. Name one that is.")
    root = Path(spec.origin).parent
    names = [path.relative_to(root.parent).as_posix() for path in root.rglob("*.py")]
    # A deterministic shuffle, so that any prefix samples the entire library.
    for name in sorted(names, key=lambda name: (zlib.crc32(name.encode()), name)):
        if "/tests/" in name:
            continue
        pending_nodes: list[ast.AST] = [ast.parse((root.parent / name).read_bytes())]
        for node in pending_nodes:
            if isinstance(node, DOCUMENTED_NODE_TYPES):
                pending_nodes += node.body
                if len(text := ast.get_docstring(node) or "") >= MIN_DOCSTRING_LENGTH:
                    yield f"{name}:{getattr(node, 'lineno', 0)}", text
