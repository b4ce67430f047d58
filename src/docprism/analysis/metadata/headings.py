"""Classification of column headings, since digits alone do not separate a year from a price."""

import re
import unicodedata
from typing import Literal, TypeAlias

import regex

HeadingType: TypeAlias = Literal["date", "year", "identifier", "quantity", "unknown"]

HEADING_WORD = regex.compile(r"\p{Lu}?[\p{Ll}\p{M}]+|\p{Lu}+(?!\p{Ll})|[\p{Lo}\p{M}]+")
# A term without a leading \b also ends a compound, as in "orderdate" and "Baujahr".
DATE_TERMS = (
    r"(?<!candi)(?<!\bman)date|d[aá]tum|timestamp|日付|日期|日時|날짜"
    r"|\b(?:datetime|utc|unix|epoch|fecha|dato|tarih|tanggal|дата|تاريخ|تاریخ)"
)
# "Year" in each language that has a stop list, and the usual headings of a column of years.
YEAR_TERMS = (
    r"year|jahr|jahrgang|jaar|jaartal|år|året|årstall?|vuosi|年|年份|年度|년|년도|연도"
    r"|\b(?:yr|yyyy|fy|py|born|founded|built|released|vintage|season|cohort|année|annee|año"
    r"|^an$|^any$|anio|ano|anno|anul|rok|év|éve|yıl|yılı|yil|tahun|năm|год|година|рік|έτος|ετος|שנה|שנת"
    r"|سنة|السنة|عام|العام|سال|वर्ष|साल|વર્ષ)"
)
IDENTIFIER_TERMS = r"\b(?:id|zip|zipcode|postcode|plz|code|phone|number|no|nr|version)$"
QUANTITY_TERMS = (
    r"\b(?:(?:price|cost|amount|total|sum|count|quantity|fee|salary|income|revenue|rent|score)s?"
    r"|sales|per|pro|par|por|preis|betrag|prix|montant|precio|importe|prezzo|preço|prijs)\b"
)
# The first match decides: "price date" is a date, but "year price" and "cost to date" are not.
LAST_NOUN = r"^(?!.*\b(?:per|pro|par|por|to|last|this) \w+$).*(?:{})(?: id)?$"
HEADING_RULES: tuple[tuple[str, HeadingType], ...] = (
    (LAST_NOUN.format(DATE_TERMS), "date"),
    (LAST_NOUN.format(YEAR_TERMS), "year"),
    (IDENTIFIER_TERMS, "identifier"),
    (QUANTITY_TERMS, "quantity"),
    (rf"(?:{DATE_TERMS}|\bcreated|\bpublished)(?!\S)", "date"),
    (rf"(?:{YEAR_TERMS})(?!\S)", "year"),
)


def classify_heading(heading: str) -> HeadingType:
    """Return the type of value that `heading` names, in camel case or with any separators."""
    text = " ".join(HEADING_WORD.findall(unicodedata.normalize("NFC", heading))).lower()
    return next((kind for pattern, kind in HEADING_RULES if re.search(pattern, text)), "unknown")
