"""The supported languages, which are those with a stop list."""

from typing import NamedTuple

from docprism.errors import DocprismError, format_list, suggest_match

AUTO = "auto"
MIN_NAME_SIMILARITY = 0.8  # high enough that Slovak is not suggested for Slovenian


class Language(NamedTuple):
    """A language's identifiers outside docprism."""

    code: str  # ISO 639-1
    code_page: str  # the legacy Windows encoding


LANGUAGES = {
    "arabic": Language("ar", "cp1256"),
    "bulgarian": Language("bg", "cp1251"),
    "catalan": Language("ca", "cp1252"),
    "chinese": Language("zh", "gb18030"),
    "czech": Language("cs", "cp1250"),
    "danish": Language("da", "cp1252"),
    "dutch": Language("nl", "cp1252"),
    "english": Language("en", "cp1252"),
    "finnish": Language("fi", "cp1252"),
    "french": Language("fr", "cp1252"),
    "german": Language("de", "cp1252"),
    "greek": Language("el", "cp1253"),
    "gujarati": Language("gu", "cp1252"),
    "hebrew": Language("he", "cp1255"),
    "hindi": Language("hi", "cp1252"),
    "hungarian": Language("hu", "cp1250"),
    "indonesian": Language("id", "cp1252"),
    "italian": Language("it", "cp1252"),
    "japanese": Language("ja", "cp932"),
    "korean": Language("ko", "cp949"),
    "malay": Language("ms", "cp1252"),
    "norwegian": Language("no", "cp1252"),
    "persian": Language("fa", "cp1256"),
    "polish": Language("pl", "cp1250"),
    "portuguese": Language("pt", "cp1252"),
    "romanian": Language("ro", "cp1250"),
    "russian": Language("ru", "cp1251"),
    "slovak": Language("sk", "cp1250"),
    "spanish": Language("es", "cp1252"),
    "swedish": Language("sv", "cp1252"),
    "turkish": Language("tr", "cp1254"),
    "ukrainian": Language("uk", "cp1251"),
    "vietnamese": Language("vi", "cp1258"),
    "none": Language("none", "cp1252"),
}


def resolve_language(name_or_code: str) -> str:
    """Return the key of LANGUAGES, or AUTO, for `name_or_code`, or raise DocprismError."""
    names = {AUTO: AUTO} | {name: name for name in LANGUAGES}
    names |= {language.code: name for name, language in LANGUAGES.items()}
    if name := names.get(name_or_code.strip().lower()):
        return name
    hint = suggest_match(name_or_code, LANGUAGES, MIN_NAME_SIMILARITY) or (
        f" Choose from {format_list([AUTO, *LANGUAGES], 60)}. "
        "With none, give your own list as 'stop_words'."
    )
    raise DocprismError(f"there is no stop list for the language '{name_or_code}'.{hint}")


def get_code_page(language: str) -> str:
    """Return the legacy Windows encoding of `language`."""
    return LANGUAGES["none" if language == AUTO else language].code_page
