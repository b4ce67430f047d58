"""Text extraction from HTML, XML and Word documents."""

import html
import io
import re
import zipfile
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from docprism.errors import DocprismError
from docprism.readers import size_limits

BLOCK_SELECTOR = (
    "address,article,aside,blockquote,br,button,caption,center,dd,details,dir,div,dl,dt,fieldset,"
    "figcaption,figure,footer,form,h1,h2,h3,h4,h5,h6,header,hr,img,label,legend,li,main,menu,nav,"
    "ol,option,p,pre,section,select,summary,table,td,textarea,th,title,tr,ul"
)
INVISIBLE_TAGS = ["script", "style", "template", "noembed", "noframes", "iframe"]
# XHTML may write these as self-closing tags, which an HTML parser leaves open to the end.
SELF_CLOSING_TAG_PATTERN = re.compile(
    rf"<(?:{'|'.join(INVISIBLE_TAGS)}|title|textarea)\b[^<>]*/>", re.IGNORECASE
)
INLINE_XML_TAGS = (
    *("b", "i", "u", "em", "strong", "sub", "sup", "italic", "bold", "hi", "span"),
    "style",  # EndNote's
)
# Declarations, which concatenated files repeat, and the control characters that XML forbids.
NON_CONTENT_PATTERN = re.compile(
    r"\ufeff?<\?xml\s[^<>]*>|<!DOCTYPE[^\[<>]*+(?:\[(?:[^\]]++|\](?!\s*>))*+\]\s*)?>"
    r"|[\0-\x08\x0b\x0c\x0e-\x1f]|&#(?!x0*[9AaDd];|0*(?:9|1[03]);)"
    r"(?:x0*1?[\dA-Fa-f]|0*[12]?\d|0*3[01]);"
)
HTML_TAG_PATTERN = re.compile(r"</\w+>|<(?:br|p|img)\b")
WORD_NAMESPACE = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
DOCX_SEPARATORS = {
    "p": "\n",
    "br": "\n",
    "cr": "\n",
    "tab": "\t",
    "ptab": "\t",
    "noBreakHyphen": "-",
}


def extract_html_text(markup: str) -> str:
    """Return the visible text of the HTML `markup`, with line breaks around block elements."""
    tree = LexborHTMLParser(SELF_CLOSING_TAG_PATTERN.sub("", markup) if "/>" in markup else markup)
    tree.strip_tags(INVISIBLE_TAGS)
    for block in tree.css(BLOCK_SELECTOR):
        block.insert_before("\n")
        block.insert_after("\n")
    return tree.root.text() if tree.root else ""


def parse_xml(markup: str, recover: bool = False) -> Any:
    """Return an element around the roots of `markup`, without inline tags, comments or entities.

    The file's DTD is not read, so none of its entities is expanded or fetched. HTML's are.
    Unless `recover`, malformed XML raises `DocprismError`.
    """
    from lxml import etree  # noqa: PLC0415 (most collections never need it)

    parser = etree.XMLParser(
        recover=recover,
        resolve_entities=False,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
    )
    body = NON_CONTENT_PATTERN.sub(lambda match: "\n" * match[0].count("\n") or " ", markup)
    # With an external DTD, which is not loaded, an undeclared entity is no error.
    document = f'<!DOCTYPE all SYSTEM "none"><all>{body}</all>'.encode(errors="replace")
    try:
        root = etree.fromstring(document, parser)
    except etree.XMLSyntaxError as error:
        raise DocprismError(
            f"line {error.lineno} is not well-formed XML, or the file is truncated. Correct it."
        ) from None
    etree.strip_tags(root, *(f"{{*}}{name}" for name in INLINE_XML_TAGS))
    for entity in root.iter(etree.Entity):
        entity.tail = html.unescape(entity.text) + (entity.tail or "")
    etree.strip_tags(root, etree.Entity)
    return root


def extract_xml_text(markup: str) -> str:
    """Return the text of `markup` and any embedded HTML. Only inline tags do not split words."""
    root = parse_xml(markup, recover=True)
    fragments = (
        extract_html_text(fragment) if HTML_TAG_PATTERN.search(fragment) else fragment
        for fragment in root.itertext()
    )
    return "\n".join(filter(str.strip, fragments))


def extract_docx_text(content: bytes) -> str:
    """Return the text of the Word document `content`, with tracked changes accepted."""
    from lxml import etree  # noqa: PLC0415

    size_limits.check_zip_expansion("the file", content)
    parser = etree.XMLParser(resolve_entities=False)
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        relationships = etree.fromstring(package.read("_rels/.rels"), parser)
        [part_name] = relationships.xpath("*[contains(@Type, 'ships/officeDocument')]/@Target")
        root = etree.fromstring(package.read(part_name.lstrip("/")), parser)
    body = root.find(f"{WORD_NAMESPACE}body")
    # `Fallback` duplicates a text box for old programs.
    ignored_tags = (WORD_NAMESPACE + name for name in ("moveFrom", "del", "pPr"))
    etree.strip_elements(body, "{*}Fallback", *ignored_tags)
    fragments = []
    for event, node in etree.iterwalk(body, ("start", "end"), tag=f"{WORD_NAMESPACE}*"):
        name = node.tag.removeprefix(WORD_NAMESPACE)
        if event == "end":
            fragments.append(node.text or "" if name == "t" else DOCX_SEPARATORS.get(name, ""))
        elif name == "txbxContent":
            fragments.append("\n")
    return "".join(fragments).removesuffix("\n")
