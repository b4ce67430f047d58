"""A model on the Hugging Face Hub. The network is used only for what the cache lacks."""

import errno
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import build_hf_headers, http_backoff  # type: ignore[attr-defined]

from docprism.embedding.asset_cache import (
    MANIFEST_FILENAME,
    get_cache_directory,
    make_write_error,
    verify_entry,
    write_entry,
)
from docprism.embedding.identity import hash_file
from docprism.embedding.repository import ModelFile
from docprism.errors import DocprismError

PROBE_TIMEOUT_SECONDS = 10, 1, 1, 1  # connect, read, write, pool
# By name, since the client's HTTP library differs between its releases.
ERRORS_AFTER_CONNECT = {"ReadTimeout", "ReadError", "RemoteProtocolError"}
CONTENT_HASH_PATTERN = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
LISTING_FILENAME = "listing.json"
CHECKSUM_FILENAME = "sha256"
WRITE_ERRNOS = errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.ENOSPC, errno.EDQUOT
OFFLINE_HINT = (
    "Run with --embeddings none to cluster by words alone, or copy the model from another machine "
    "and give --embeddings DIRECTORY. In a config, the key is `embeddings`."
)


class FileListing(NamedTuple):
    revision: str
    filenames: list[str]


class HubRepository:
    """One revision of a model. Without a `revision`, it is the cached one, or else the newest."""

    def __init__(self, name: str, revision: str | None, log: Callable[[str], None]) -> None:
        # The library reads the variable once, and may have been imported already.
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        constants.HF_HUB_DISABLE_TELEMETRY = True
        self.name, self._log, self._is_reachable = name, log, False
        self.revision = revision or self._resolve_revision()
        self._download: Callable[..., Any] = partial(
            hub.hf_hub_download, name, revision=self.revision, token=_get_token()
        )

    def has_file(self, filename: str) -> bool:
        """Return whether the revision has `filename`, cached or not."""
        is_cached = self._find_cached_path(filename, self.revision) is not None
        return is_cached or filename in self._fetch_listing(self.revision).filenames

    def fetch_files(self, *filenames: str) -> list[ModelFile]:
        """Return the files `filenames`, after downloading those that are missing or corrupt."""
        cached_paths = {filename: self._verify_file(filename) for filename in filenames}
        if missing_names := [filename for filename in filenames if not cached_paths[filename]]:
            with self._handle_request_errors():
                self._log_download(missing_names)
                return [
                    cached_paths[filename] or self._download_file(filename)
                    for filename in filenames
                ]
        return list(filter(None, cached_paths.values()))

    def _verify_file(self, filename: str) -> ModelFile | None:
        """Return the cached `filename`, or None if it is missing or matches no checksum."""
        path = self._find_cached_path(filename, self.revision)
        if path is None:
            return None
        file, expected = ModelFile.from_path(path), set()
        with suppress(OSError):
            expected.add((self._get_checksum_entry(filename) / CHECKSUM_FILENAME).read_bytes())
        # The client names a blob by its ETag, so another program's download has a checksum too.
        if path.is_symlink() and CONTENT_HASH_PATTERN.fullmatch(path.readlink().name):
            expected.add(path.readlink().name.encode())
        if not expected or file.checksum.encode() in expected:
            return file
        prefixes = b"blob %d\0" % path.stat().st_size, b""  # Git's hash; a mirror's plain one
        matches = (hash_file(path, "sha1", prefix).encode() in expected for prefix in prefixes)
        return file if any(matches) else None

    def _log_download(self, filenames: list[str]) -> None:
        """Log the size and destination of `filenames`, unless all are small JSON files."""
        if all(filename.endswith(".json") for filename in filenames):
            return
        if any(self._find_cached_path(filename, self.revision) for filename in filenames):
            subject = f"The cached encoder {self.name} is damaged. Downloading it again"
        else:
            downloads = [self._download(filename, dry_run=True) for filename in filenames]
            byte_count = sum(download.file_size or 0 for download in downloads)
            subject = f"Downloading the encoder {self.name} ({byte_count / 1e6:,.0f} MB)"
        self._log(
            f"{subject} from {constants.ENDPOINT} to {constants.HF_HUB_CACHE}. This happens once, "
            "and none of your text is sent."
        )

    def _download_file(self, filename: str) -> ModelFile:
        """Return `filename` after downloading it and recording its checksum."""
        path = Path(self._download(filename)).absolute()  # this reuses a cached blob unchecked
        file = self._verify_file(filename)
        if file is None:
            if not path.is_symlink():
                path.unlink()  # some releases of the client replace only the blob
            self._download(filename, force_download=True)
            file = ModelFile.from_path(path)
        with write_entry(self._get_checksum_entry(filename)) as directory:
            (directory / CHECKSUM_FILENAME).write_text(file.checksum)
        return file

    def _get_checksum_entry(self, filename: str) -> Path:
        return get_cache_directory() / "downloads" / self.name / self.revision / filename

    def _find_cached_path(self, filename: str, revision: str) -> Path | None:
        with suppress(UnicodeDecodeError):  # the file that names the branch's commit is corrupt
            path = hub.try_to_load_from_cache(self.name, filename, revision=revision)
            return Path(path).absolute() if isinstance(path, str) else None
        return None

    def _resolve_revision(self) -> str:
        """Return the commit used before, else one that another program cached, else the newest."""
        if listing := self._read_listing("main"):
            return listing.revision
        config_path = self._find_cached_path("config.json", "main")
        return config_path.parent.name if config_path else self._fetch_listing("main").revision

    def _get_listing_entry(self, revision: str) -> Path:
        return get_cache_directory() / "listings" / self.name / revision

    def _read_listing(self, revision: str) -> FileListing | None:
        entry = self._get_listing_entry(revision)
        with suppress(OSError, ValueError, TypeError):
            # An entry of release 0.2 has no manifest, and must still work offline.
            if verify_entry(entry) or not (entry / MANIFEST_FILENAME).exists():
                return FileListing(*json.loads((entry / LISTING_FILENAME).read_bytes()))
        return None

    def _fetch_listing(self, revision: str) -> FileListing:
        """Return the files of `revision`, cached since the client confuses unfetched and absent."""
        if listing := self._read_listing(revision):
            return listing
        with self._handle_request_errors():
            # `HfApi.model_info` makes the same request, but without retries.
            response = http_backoff(
                "GET",
                f"{constants.ENDPOINT}/api/models/{self.name}/revision/{revision}",
                headers=build_hf_headers(token=_get_token()),
                timeout=constants.HF_HUB_ETAG_TIMEOUT,
            )
            hub.hf_raise_for_status(response)
            body = response.json()
            listing = FileListing(body["sha"], [file["rfilename"] for file in body["siblings"]])
        for alias in {listing.revision, revision}:
            with write_entry(self._get_listing_entry(alias)) as directory:
                (directory / LISTING_FILENAME).write_text(json.dumps(listing))
        return listing

    @contextmanager
    def _handle_request_errors(self) -> Iterator[None]:
        """Raise DocprismError if the endpoint accepts no connection, or a request inside fails."""
        try:
            if not self._is_reachable:
                _probe_connection(f"{constants.ENDPOINT}/api/models/{self.name}")
                self._is_reachable = True
            yield
        except DocprismError:
            raise
        except Exception as error:  # noqa: BLE001 - the client's errors share no narrower class
            raise _translate_error(error) from None


def _get_token() -> str | bool:
    """Return HF_TOKEN if HF_ENDPOINT names a mirror, else False, which forbids a stored login."""
    if not os.environ.get("HF_ENDPOINT") or constants.HF_HUB_DISABLE_IMPLICIT_TOKEN:
        return False
    return os.environ.get("HF_TOKEN", "").strip() or False


def _probe_connection(url: str) -> None:
    """Raise at once if `url` is unreachable, where the client would retry for up to minutes."""
    try:
        headers = build_hf_headers(token=_get_token())
        hub.get_session().head(url, headers=headers, timeout=PROBE_TIMEOUT_SECONDS)
    except Exception as error:
        if type(error).__name__ not in ERRORS_AFTER_CONNECT:
            raise


def _translate_error(error: BaseException) -> DocprismError:
    """Return the user-facing error for the client's `error`."""
    while error.__cause__ and not isinstance(error, errors.HfHubHTTPError):
        error = error.__cause__
    if isinstance(error, OSError) and error.errno in WRITE_ERRNOS:
        return make_write_error(constants.HF_HUB_CACHE, error)
    endpoint = constants.ENDPOINT
    if isinstance(error, errors.OfflineModeIsEnabled):
        cause = "this machine has no intact copy, and HF_HUB_OFFLINE forbids a download"
    elif not isinstance(error, errors.HfHubHTTPError):
        cause = f"this machine has no intact copy, and {endpoint} cannot be reached ({error})"
    elif (status := error.response.status_code) in (401, 403, 404):
        token_hint = " and HF_TOKEN" if os.environ.get("HF_ENDPOINT") else ""
        cause = (
            f"there is no such directory, and {endpoint} gave no public model of this "
            f"name (error {status}). Check the spelling{token_hint}"
        )
    else:
        cause = f"{endpoint} returned HTTP status {status}. Try again later"
    return DocprismError(f"{cause}. {OFFLINE_HINT}")
