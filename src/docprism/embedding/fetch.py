"""Resolving a hub name or a directory to encoder files that any job can open offline."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from docprism.embedding.asset_cache import get_cache_directory, verify_entry, write_entry
from docprism.embedding.hub import HubRepository
from docprism.embedding.identity import (
    ENGLISH_ENCODER,
    MAX_TOKENS,
    PINNED_REVISIONS,
    EncoderFiles,
    EncoderIdentity,
    hash_file,
    hash_values,
)
from docprism.embedding.pytorch_files import (
    INSTALL_HINT,
    is_extra_installed,
    list_pytorch_filenames,
)
from docprism.embedding.repository import (
    EncodingOptions,
    LocalRepository,
    ModelLayout,
    Repository,
    UnsupportedModelError,
    read_encoding_options,
    read_model_layout,
    reject_classifier,
)
from docprism.errors import DocprismError, prefix_errors

HUB_NAME_PATTERN = re.compile(r"\w+([.-]\w+)*/\w+([.-]\w+)*", re.ASCII)
GRAPH_FILENAME = "model.onnx"
# Part of every digest. Increment it if a change in this package changes the vectors; the
# stored models of earlier releases then need a migration.
ENCODING_VERSION = 1


def fetch_encoder(name: str, log: Callable[[str], None]) -> EncoderFiles:
    """Return the files of `name`, a hub name or a directory, downloaded and converted if needed.

    `log` receives a message before a download.
    """
    with prefix_errors(f"encoder '{name}'"), _translate_read_errors():
        source = _open_repository(name, log)
        reject_classifier(source)  # before the weights are downloaded
        # The default encoders set no option, so their cached copies need no further file.
        is_default = source.name in PINNED_REVISIONS
        try:
            options = EncodingOptions() if is_default else read_encoding_options(source)
            layout = read_model_layout(source)
        except UnsupportedModelError as error:
            return _prepare_pytorch_files(source, MAX_TOKENS, str(error))
        reject_classifier(source, layout)
        return _prepare_files(source, layout, options, MAX_TOKENS)


def fetch_fitted_encoder(
    identity: EncoderIdentity, directory: str | None, log: Callable[[str], None]
) -> EncoderFiles:
    """Return the files that match a stored model's `identity`, from `directory` or else the hub."""
    hint = f"Give the directory of '{identity.name}' with --embeddings DIRECTORY"
    if not directory and not HUB_NAME_PATTERN.fullmatch(identity.name):
        raise DocprismError(f"this model was fitted with an encoder from a directory. {hint}.")
    name = directory or identity.name
    with prefix_errors(f"encoder '{name}'"):
        source = _open_repository(name, log, identity.revision if name == identity.name else "")
        if files := _match_identity(source, identity):
            return files
        raise DocprismError(
            "the encoder differs from the one this model was fitted with, so its vectors would "
            f"not match the clusters. {hint} as it was then, or fit the model again."
        )


def restore_encoder(files: EncoderFiles, log: Callable[[str], None]) -> EncoderFiles:
    """Return intact files with the identity of `files`, downloaded or converted again if needed."""
    directory = Path(files.directory or Path(files.tokenizer).parent)
    if files.revision:
        source: Repository = HubRepository(files.name, files.revision, log)
    elif directory.is_dir():
        source = LocalRepository(directory)
    else:
        raise DocprismError(f"the directory {directory} is missing. Restore it, or fit again.")
    if restored_files := _match_identity(source, files.identity):
        return restored_files
    raise DocprismError(
        f"the files in {directory} have changed since the fit. Put them back, or fit again."
    )


def _open_repository(name: str, log: Callable[[str], None], revision: str = "") -> Repository:
    """Return the directory `name` if it exists, else the model `name` on the hub."""
    directory = Path(name).expanduser()
    if name and directory.is_dir():
        return LocalRepository(directory.resolve())
    if not HUB_NAME_PATTERN.fullmatch(name):
        raise DocprismError(
            "there is no such directory. Give auto, none, a model's path, or its full name on the "
            f"Hugging Face Hub, such as {ENGLISH_ENCODER}."
        )
    return HubRepository(name, revision or PINNED_REVISIONS.get(name), log)


@contextmanager
def _translate_read_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DocprismError(f"cannot read {error.filename} ({error.strerror}).") from None


def _match_identity(source: Repository, identity: EncoderIdentity) -> EncoderFiles | None:
    """Return the files of `source` with the options that give the digest of `identity`, if any."""
    with _translate_read_errors():
        try:
            # A model of release 0.2 was fitted with the default options, and is read with them.
            layout, options = read_model_layout(source), EncodingOptions()
            if _compute_digest(layout, options, identity.max_tokens) != identity.digest:
                options = read_encoding_options(source)
        except UnsupportedModelError as error:
            files = _prepare_pytorch_files(source, identity.max_tokens, str(error))
            return files if files.digest == identity.digest else None
        if _compute_digest(layout, options, identity.max_tokens) != identity.digest:
            return None
        return _prepare_files(source, layout, options, identity.max_tokens)


def _prepare_pytorch_files(source: Repository, max_tokens: int, reason: str) -> EncoderFiles:
    """Return the files of a model that needs sentence-transformers, for `reason`."""
    filenames = list_pytorch_filenames(source)
    if not is_extra_installed():  # before the weights are downloaded
        raise DocprismError(
            f"{reason}, so it needs sentence-transformers: {INSTALL_HINT}, or choose another model."
        )
    model_files = source.fetch_files(*filenames)
    checksums = [file.checksum for file in model_files]
    return EncoderFiles(
        source.name,
        hash_values([ENCODING_VERSION, max_tokens, filenames, checksums]),
        max_tokens,
        source.revision,
        graph="",
        tokenizer="",
        pooling="",
        converted=False,
        checksum=hash_values(checksums),
        directory=str(model_files[0].path.parents[filenames[0].count("/")]),
        filenames=tuple(filenames),
    )


def _prepare_files(
    source: Repository, layout: ModelLayout, options: EncodingOptions, max_tokens: int
) -> EncoderFiles:
    """Return the files of `layout`, converted if needed, with their digest and checksum."""
    digest = _compute_digest(layout, options, max_tokens)
    files = EncoderFiles(
        source.name,
        digest,
        max_tokens,
        source.revision,
        graph=str(_prepare_graph(layout, digest)),
        tokenizer=str(layout.tokenizer.path),
        pooling=layout.pooling,
        converted=layout.bert_architecture is not None,
        **options._asdict(),
    )
    checksums = dict([layout.tokenizer, *layout.weights])
    return files._replace(
        checksum=hash_values(checksums.get(path) or hash_file(path) for path in files.runtime_paths)
    )


def _compute_digest(layout: ModelLayout, options: EncodingOptions, max_tokens: int) -> str:
    """Return a digest of `layout`'s contents, not names, so that a local copy matches."""
    checksums = [file.checksum for file in (layout.tokenizer, *layout.weights)]
    values = [ENCODING_VERSION, max_tokens, layout.pooling, layout.bert_architecture, *checksums]
    return hash_values(values if options == EncodingOptions() else [*values, options])


def _prepare_graph(layout: ModelLayout, digest: str) -> Path:
    """Return the ONNX graph's path for `layout`; a BERT is converted and cached under `digest`."""
    weights_path, bert = layout.weights[0].path, layout.bert_architecture
    if bert is None:
        return weights_path
    entry = get_cache_directory() / "graphs" / digest
    if not verify_entry(entry):
        from docprism.embedding.bert_conversion import convert_bert_to_onnx  # noqa: PLC0415 - onnx takes a second

        with write_entry(entry) as directory:
            convert_bert_to_onnx(weights_path, bert, directory / GRAPH_FILENAME)
    return entry / GRAPH_FILENAME
