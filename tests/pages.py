"""Helpers that read the content of report.html without a browser."""

import base64
import gzip
import json
import re
from html import unescape

PAYLOAD_PATTERN = re.compile(r'(?<=<script type="application/gzip">)[^<]*')
JSON_PATTERN = re.compile(r'(?<=<script type="application/json">)[^<]*')


def decode_payload(data):
    """Return the document columns in the base64-encoded, gzipped `data`."""
    return json.loads(gzip.decompress(base64.b64decode(data)))


def read_report_text(path):
    """Return the unescaped HTML of the report at `path`, followed by its decoded data."""
    html = path.read_text(encoding="utf-8")
    values = [decode_payload(data) for data in PAYLOAD_PATTERN.findall(html)]
    values += [json.loads(data) for data in JSON_PATTERN.findall(html)]
    return unescape(PAYLOAD_PATTERN.sub("", html)) + json.dumps(values, ensure_ascii=False)
