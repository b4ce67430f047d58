"""The stop lists of each language, for the paper's tokenization and for the standard one."""

import runpy
import tomllib
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from stop_words import get_stop_words

from docprism.common.arrays import Record

PACKAGE_LANGUAGE_NAMES = {"malay": "malaysian"}  # where the `stop-words` package's name differs
# Nouns in the Romance languages' stop lists that may be the topic of a collection.
PAPER_STOP_WORD_EXCEPTIONS = {
    *("trabajo", "empleo", "estado", "estados", "poder", "valor", "tiempo", "cuenta", "fuerza"),
    *("trabalho", "tempo", "povo", "caminho", "corrente", "direita", "maioria", "nome"),
    *("lavoro", "état", "états", "valeur", "force", "droite", "pièce", "voie", "essai", "mine"),
}


def load_paper_stop_words(language: str) -> set[str]:
    """Return the stop list of `language` for the paper's tokenization."""
    if language != "english":
        return _load_package_list(language) - PAPER_STOP_WORD_EXCEPTIONS
    # Importing scikit-learn would cost each worker a second, so only that module is run.
    package_path = Path(str(distribution("scikit-learn").locate_file("sklearn")))
    words = runpy.run_path(str(package_path / "feature_extraction/_stop_words.py"))
    # The Glasgow list differs from scikit-learn's only in these words.
    return set(words["ENGLISH_STOP_WORDS"]) - {"fifty"} | {"computer", "fify"}


def load_function_words(language: str) -> set[str]:
    """Return the standard stop list of `language`, before its exceptions are removed."""
    # Multi-word entries are skipped, since their words may be content words in isolation.
    words = load_word_list(language, "replace") or [
        word for word in _load_package_list(language) if " " not in word
    ]
    return {*words, *load_word_list(language, "add")}


def load_word_list(language: str, key: str) -> list[str]:
    """Return the words under `key` in the table of `language` in stop_lists.toml, if any."""
    return str(_read_stop_lists().get(language, {}).get(key, "")).split()


def _load_package_list(language: str) -> set[str]:
    if language == "none":
        return set()
    return set(get_stop_words(PACKAGE_LANGUAGE_NAMES.get(language, language)))


@cache
def _read_stop_lists() -> Record:
    return tomllib.loads(files(__package__).joinpath("stop_lists.toml").read_text("utf-8"))
