"""Reading a model's file layout and options, from a local directory or the hub alike."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

from safetensors import SafetensorError, safe_open

from docprism.embedding.identity import EXTERNAL_DATA_SUFFIXES, hash_file
from docprism.errors import DocprismError

TOKENIZER_FILENAME = "tokenizer.json"
SAFETENSORS_FILENAME = "model.safetensors"
# Full precision comes first, since a publisher's quantized graph may be inaccurate.
ONNX_FILENAMES = (
    "onnx/model.onnx",
    "model.onnx",
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
)
POOLING_FILENAME = "1_Pooling/config.json"
POOLING_MODES = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}
SUPPORTED_MODULES = {"Transformer", "Pooling", "Normalize"}
CLASSIFIER_ARCHITECTURE_PATTERN = re.compile(
    r"\w+For(\w+Classification|QuestionAnswering|MultipleChoice)"
)
CLASSIFIER_TENSOR_PREFIXES = "classifier.", "qa_outputs."


class UnsupportedModelError(DocprismError):
    """The built-in ONNX runtime cannot serve the model, though sentence-transformers may."""


class ModelFile(NamedTuple):
    path: Path
    checksum: str  # SHA-256

    @classmethod
    def from_path(cls, path: Path) -> Self:
        return cls(path, hash_file(path))


class Repository(Protocol):
    """The files of one model."""

    name: str
    revision: str  # empty for a local directory

    def has_file(self, filename: str) -> bool: ...

    def fetch_files(self, *filenames: str) -> list[ModelFile]: ...


class LocalRepository:
    """A model in a local directory, which is only read."""

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.revision = path, path.name, ""

    def has_file(self, filename: str) -> bool:
        return (self.path / filename).is_file()

    def fetch_files(self, *filenames: str) -> list[ModelFile]:
        return [ModelFile.from_path(self.path / filename) for filename in filenames]


class BertArchitecture(NamedTuple):
    layer_count: int
    head_count: int
    layer_norm_epsilon: float


class ModelLayout(NamedTuple):
    tokenizer: ModelFile
    weights: list[ModelFile]  # safetensors; or an ONNX graph, then its external data files
    pooling: str
    bert_architecture: BertArchitecture | None  # None unless the weights need conversion


class EncodingOptions(NamedTuple):
    """The fields of `EncoderFiles` with these names. Release 0.2 always used the defaults."""

    lowercase: bool = False
    prompt: str = ""
    select_output: bool = False


def read_model_layout(source: Repository) -> ModelLayout:
    """Return the layout of `source`. An unsupported model raises before weights are downloaded."""
    bert = _find_bert(source)
    weight_filenames = [SAFETENSORS_FILENAME] if bert else _find_graph_files(source)
    if not source.has_file(TOKENIZER_FILENAME):
        raise UnsupportedModelError(f"the model has no {TOKENIZER_FILENAME}")
    for module in read_json_file(source, "modules.json", list):
        module_type = module.get("type", "").rpartition(".")[2]
        if module_type not in SUPPORTED_MODULES:
            raise UnsupportedModelError(f"the model has the module type {module_type}")
    pooling = _read_pooling_mode(source)
    tokenizer, *weights = source.fetch_files(TOKENIZER_FILENAME, *weight_filenames)
    return ModelLayout(tokenizer, weights, pooling, bert)


def read_encoding_options(source: Repository) -> EncodingOptions:
    """Return the options that sentence-transformers would apply to the model in `source`."""
    lowercase = read_json_file(source, "sentence_bert_config.json").get("do_lower_case")
    config = read_json_file(source, "config_sentence_transformers.json")
    prompt_name, prompts = config.get("default_prompt_name"), config.get("prompts") or {}
    if prompt_name and prompt_name not in prompts:
        raise make_model_error(f"the default prompt '{prompt_name}' is not defined")
    prompt = prompts.get(prompt_name) or ""
    if prompt and not read_json_file(source, POOLING_FILENAME).get("include_prompt", True):
        raise UnsupportedModelError(
            f"pooling excludes the default prompt (include_prompt is false in {POOLING_FILENAME})"
        )
    return EncodingOptions(bool(lowercase), prompt, select_output=_find_bert(source) is None)


def reject_classifier(source: Repository, layout: ModelLayout | None = None) -> None:
    """Raise if the config of `source`, or the weights in `layout`, have a classification head.

    A model with a pooling module is a sentence encoder, whatever it was initialized from.
    """
    architectures = read_json_file(source, "config.json").get("architectures") or []
    classifier_names = list(filter(CLASSIFIER_ARCHITECTURE_PATTERN.fullmatch, architectures))
    if layout and layout.bert_architecture:
        # The conversion reports a corrupt file.
        with suppress(SafetensorError), safe_open(layout.weights[0].path, "numpy") as file:
            tensor_names = file.keys()
            classifier_names += [
                name for name in tensor_names if name.startswith(CLASSIFIER_TENSOR_PREFIXES)
            ]
    if classifier_names and not source.has_file(POOLING_FILENAME):
        raise make_model_error(
            f"the model is a classifier ({classifier_names[0]}), not a sentence encoder"
        )


def _find_bert(source: Repository) -> BertArchitecture | None:
    """Return the architecture if `source` holds a BERT that can be converted."""
    config = read_json_file(source, "config.json")  # a missing key has the value of BERT-base
    is_convertible = (
        config.get("model_type") == "bert"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )
    if not is_convertible or not source.has_file(SAFETENSORS_FILENAME):
        return None
    return BertArchitecture(
        config.get("num_hidden_layers", 12),
        config.get("num_attention_heads", 12),
        config.get("layer_norm_eps", 1e-12),
    )


def _find_graph_files(source: Repository) -> list[str]:
    """Return the filenames of the preferred ONNX graph in `source` and of its external data."""
    for filename in filter(source.has_file, ONNX_FILENAMES):
        data_filenames = [filename + suffix for suffix in EXTERNAL_DATA_SUFFIXES]
        return [filename, *filter(source.has_file, data_filenames)]
    raise UnsupportedModelError("the model is neither a plain BERT nor an ONNX graph")


def _read_pooling_mode(source: Repository) -> str:
    """Return "mean" or "cls" for `source`. Older models flag each mode; newer ones name one."""
    config, prefix = read_json_file(source, POOLING_FILENAME), "pooling_mode_"
    flags = [key for key, value in config.items() if value is True and key.startswith(prefix)]
    flagged_modes = " and ".join(flag.removeprefix(prefix) for flag in flags)
    mode = str(config.get("pooling_mode") or flagged_modes or "mean")
    if mode not in POOLING_MODES:
        raise UnsupportedModelError(f"the model pools by {mode}")
    return POOLING_MODES[mode]


def read_json_file(source: Repository, filename: str, expected_type: type = dict) -> Any:
    """Return the parsed file `filename` of `source`, or an empty `expected_type` if it has none."""
    if not source.has_file(filename):
        return expected_type()
    [(path, _)] = source.fetch_files(filename)
    with suppress(ValueError):
        content = json.loads(path.read_bytes())
        if isinstance(content, expected_type):
            return content
    raise DocprismError(f"{path} is damaged. Fetch the model again.")


def make_model_error(cause: str) -> DocprismError:
    """Return the user-facing error for a model that is refused because of `cause`."""
    hint = "Choose another model, or give its vectors with the key `vectors`."
    return DocprismError(f"{cause}. {hint}")
