"""Selects the files that sentence-transformers may load: settings, vocabularies and safetensors.

The library sees no other file of a model, so it can neither import its code nor unpickle weights.
"""

import re
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from posixpath import join
from typing import Any

from docprism.embedding.repository import (
    SAFETENSORS_FILENAME,
    Repository,
    make_model_error,
    read_json_file,
)

MIN_LIBRARY_MAJOR_VERSION = 6  # as in pyproject.toml; earlier ones trust any local directory
INSTALL_HINT = "install the extra 'encoders' (in docprism's source: pip install '.[encoders]')"
SHARD_INDEX_FILENAME = "model.safetensors.index.json"
SETTINGS_FILENAMES = (
    *("config.json", "config_sentence_transformers.json", "modules.json", "tokenizer_config.json"),
    *(
        f"sentence_{name}_config.json"
        for name in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
    ),
)
VOCABULARY_FILENAMES = (
    *("tokenizer.json", "special_tokens_map.json", "added_tokens.json", "chat_template.jinja"),
    *("vocab.txt", "vocab.json", "merges.txt", "bpe.codes"),
    *("tokenizer.model", "spiece.model", "spm.model", "sentencepiece.bpe.model"),
)
# The library's modules that import no class that a model's settings name, but a torch activation.
WEIGHTED_MODULES = {
    *("Transformer", "StaticEmbedding", "Dense", "LayerNorm", "WeightedLayerPooling"),
    *("CNN", "LSTM"),
}
ALLOWED_MODULES = {*WEIGHTED_MODULES, "Pooling", "Normalize", "Dropout"}
MODULE_TYPE_PATTERN = re.compile(r"sentence_transformers\.(?:[a-z_]+\.)*(\w+)")
NAME_PATTERN = re.compile(r"\w[\w.-]*")  # of a file or directory, with no way out of the model


def is_extra_installed() -> bool:
    """Return whether a supported release of sentence-transformers is installed."""
    try:
        return int(version("sentence-transformers").split(".")[0]) >= MIN_LIBRARY_MAJOR_VERSION
    except PackageNotFoundError:
        return False


def list_pytorch_filenames(source: Repository) -> list[str]:
    """Return the files of `source` that determine its vectors. No weights are downloaded.

    Raise DocprismError for a model that needs its own code or a pickle.
    """
    kind = read_json_file(source, "config_sentence_transformers.json").get("model_type")
    if kind not in (None, "SentenceTransformer"):
        raise make_model_error(f"the model is a {kind}, not a sentence encoder")
    module_types = _read_module_types(source)
    filenames: list[str] = []
    for directory in {"", *module_types}:
        for filename in (join(directory, name) for name in SETTINGS_FILENAMES):
            if not filename.endswith("modules.json"):
                _reject_external_code(filename, read_json_file(source, filename))
        names = *SETTINGS_FILENAMES, *VOCABULARY_FILENAMES
        filenames += filter(source.has_file, (join(directory, name) for name in names))
    for directory, module_type in module_types.items():
        if module_type in WEIGHTED_MODULES:
            filenames += _list_weight_filenames(source, directory)
    return sorted(filenames)


def _read_module_types(source: Repository) -> dict[str, str]:
    """Return the class name of each module of `source`, by its directory."""
    module_types: dict[str, str] = {}
    for module in read_json_file(source, "modules.json", list):
        directory, module_type = str(module.get("path", "")), str(module.get("type"))
        match = MODULE_TYPE_PATTERN.fullmatch(module_type)
        if not match or match[1] not in ALLOWED_MODULES:
            raise make_model_error(
                f"the module type {module_type} can run code that the model chooses, which "
                "docprism does not allow"
            )
        if directory and not NAME_PATTERN.fullmatch(directory):
            raise make_model_error(f"the module path {directory!r} is not a subdirectory's name")
        module_types.setdefault(directory, match[1])
    return module_types or {"": "Transformer"}


def _list_weight_filenames(source: Repository, directory: str) -> list[str]:
    """Return the safetensors file in `directory` of `source`, or its shards and their index."""
    filename, index = join(directory, SAFETENSORS_FILENAME), join(directory, SHARD_INDEX_FILENAME)
    if source.has_file(filename):
        return [filename]
    shard_names = set(map(str, read_json_file(source, index).get("weight_map", {}).values()))
    if shard_names and all(
        NAME_PATTERN.fullmatch(name) and name.endswith(".safetensors") for name in shard_names
    ):
        return [index, *(join(directory, name) for name in shard_names)]
    raise make_model_error(
        f"no supported model was found: there is no {filename}, and docprism loads no pickled "
        "weights (pytorch_model.bin), since a pickle can run code"
    )


def _reject_external_code(filename: str, settings: dict[str, Any]) -> None:
    """Raise if `settings`, from `filename`, name code or files outside the selected ones."""
    for key, value in _iter_settings(settings):
        is_hub_kernel = key.endswith("_implementation") and "/" in str(value)
        is_foreign_activation = key == "activation_function" and "." in str(value)
        if (
            (value and key in ("auto_map", "tokenizer_name_or_path", "use_kernels"))
            or is_hub_kernel
            or (is_foreign_activation and not str(value).startswith("torch.nn."))
        ):
            raise make_model_error(
                f"the model needs code or files of its own choice ({key} in {filename}), which "
                "docprism does not load"
            )


def _iter_settings(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        yield key, value
        if isinstance(value, dict):
            yield from _iter_settings(value)
