"""The two default encoders, which these tests download."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from safetensors.numpy import load_file
from tiny_bert import compute_reference_states

from docprism.embedding.encoder import open_encoder
from docprism.embedding.fetch import fetch_encoder
from docprism.embedding.identity import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from docprism.embedding.onnx_model import load_tokenizer
from docprism.embedding.token_estimate import estimate_token_counts
from support import generate_documents

pytestmark = pytest.mark.encoder

# Stored models hold these digests, and would be rejected if they changed.
DIGESTS = {
    ENGLISH_ENCODER: "854a83c952b388125639f9a043e9bb31abe0320430db44f3db1c25a0c52af007",
    MULTILINGUAL_ENCODER: "23d4fbb672ac8dfbc3ce0d7b24b7f6ef0da646ff63d43d81f3530908b1441913",
}
ENGLISH_TEXTS = [
    "I lost my bank card yesterday.",
    "The team won the football match.",
    "It will rain heavily tomorrow.",
]
TRANSLATIONS = [
    "Ich habe gestern meine Bankkarte verloren.",
    "Die Mannschaft hat das Fußballspiel gewonnen.",
    "Morgen wird es stark regnen.",
    "我昨天把银行卡弄丢了。",
    "这支球队赢得了足球比赛。",
    "明天会下大雨。",
    "Вчера я потерял банковскую карту.",
    "Команда выиграла футбольный матч.",
    "Завтра будет сильный дождь.",
]
TEXTS = [
    *ENGLISH_TEXTS,
    *(text for _, text in generate_documents(30)),
    " ".join(ENGLISH_TEXTS * 20),
    "ok",
]


def load_encoder(name):
    return open_encoder(fetch_encoder(name, print))


def tokenize_texts(files, texts):
    tokenizer = load_tokenizer(files.tokenizer, files.tokens)
    return [tokenizer.encode(text).ids for text in texts]


@pytest.mark.parametrize("name", DIGESTS)
def test_default_encoder_digest_is_stable(name):
    assert fetch_encoder(name, print).digest == DIGESTS[name]


@pytest.mark.parametrize("name", DIGESTS)
def test_vector_is_independent_of_batch(name):
    encode = load_encoder(name).encode
    assert np.array_equal(encode(TEXTS), np.vstack([encode([text]) for text in TEXTS]))


def test_english_encoder_matches_full_precision_onnx():
    expected = load_encoder("Xenova/all-MiniLM-L6-v2").encode(TEXTS)
    cosines = (load_encoder(ENGLISH_ENCODER).encode(TEXTS) * expected).sum(axis=1)
    assert cosines.mean() > 0.99
    assert cosines.min() > 0.97  # the quantization error is largest for a one-word text


def test_multilingual_encoder_matches_numpy_reference():
    files, texts = fetch_encoder(MULTILINGUAL_ENCODER, print), [*TRANSLATIONS, *TEXTS[-4:]]
    weights = load_file(Path(files.tokenizer).with_name("model.safetensors"))
    for token_ids, vector in zip(
        tokenize_texts(files, texts), open_encoder(files).encode(texts), strict=True
    ):
        expected = compute_reference_states(weights, token_ids, layer_count=12, head_count=12).mean(
            axis=0
        )
        assert vector @ expected / np.linalg.norm(expected) > 0.99


def test_translations_are_nearest_to_originals():
    encode = load_encoder(MULTILINGUAL_ENCODER).encode
    cosines = encode(TRANSLATIONS) @ encode(ENGLISH_TEXTS).T
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2] * 3


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        (ENGLISH_ENCODER, TEXTS),
        (MULTILINGUAL_ENCODER, TRANSLATIONS[3:6]),
        (MULTILINGUAL_ENCODER, TEXTS),
    ],
)
def test_token_estimate_is_within_one_third(name, texts):
    token_count = sum(map(len, tokenize_texts(fetch_encoder(name, print), texts)))
    assert estimate_token_counts(pa.array(texts)).sum() == pytest.approx(token_count, rel=1 / 3)
