"""A minimal ONNX encoder for tests, whose vocabulary covers `support.TOPICS`."""

import json

import numpy as np

from docprism.embedding.onnx_graph import TOKEN_IDS_INPUT, GraphBuilder
from support import COMMON_WORDS, TOPICS

# Embedded near their topics, though `support.documents` never uses them.
SYNONYMS = {
    "farm": "pasture livestock crop haystack",
    "sea": "ocean ship seaman dock",
    "sky": "star asteroid cosmos satellite",
}
SPECIAL_TOKENS = ["[UNK]", "[CLS]", "[SEP]"]
VOCABULARY = SPECIAL_TOKENS + " ".join([COMMON_WORDS, *TOPICS.values(), *SYNONYMS.values()]).split()
WIDTH = 16


def write_tokenizer(directory, lowercase=True):
    """Write tokenizer.json to `directory` as raw JSON, since the 0.x and 1.x builders differ."""
    directory.mkdir(parents=True, exist_ok=True)
    vocabulary = {word: index for index, word in enumerate(VOCABULARY)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": lowercase,
        },
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {
            "type": "BertProcessing",
            "cls": ["[CLS]", vocabulary["[CLS]"]],
            "sep": ["[SEP]", vocabulary["[SEP]"]],
        },
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer))


def make_word_vectors(seed=0):
    """Return a vector per vocabulary word: Gaussian noise, plus 1 on the axis of its topic."""
    table = np.random.default_rng(seed).normal(scale=0.1, size=(len(VOCABULARY), WIDTH))
    for axis, topic in enumerate(TOPICS):
        for word in f"{TOPICS[topic]} {SYNONYMS[topic]}".split():
            table[VOCABULARY.index(word), axis] += 1
    return table.astype(np.float32)


def write_tiny_encoder(directory, seed=0):
    """Write an encoder that averages word vectors drawn with `seed`, and return `directory`."""
    write_tokenizer(directory)
    graph = GraphBuilder()
    graph.save(directory / "model.onnx", graph("Gather", make_word_vectors(seed), TOKEN_IDS_INPUT))
    return str(directory)
