"""Downloads with the real hub client from a mock hub server on localhost."""

import hashlib
import json
import shutil
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import pytest
from huggingface_hub import constants
from tiny_bert import make_random_weights, write_tiny_bert
from tiny_encoder import write_tiny_encoder

from docprism.embedding.encoder import open_encoder
from docprism.embedding.fetch import fetch_encoder, fetch_fitted_encoder
from docprism.embedding.identity import ENGLISH_ENCODER
from docprism.errors import DocprismError

MODEL_NAME = "someone/tiny"
OFFLINE_HINT_PATTERN = "--embeddings none .* --embeddings DIRECTORY"


class HubRequestHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers))
        commit, body = self.server.resolve_request(self.path.partition("?")[0])
        status = self.server.override_status(self) or (200 if commit else 404)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if commit:
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), HubRequestHandler)
        self.requests, self.commits = [], {}
        self.override_status = lambda request: None

    def handle_error(self, *_):
        """Ignore the error from a client that timed out and closed its socket."""

    def publish_commit(self, directory):
        """Add a commit with the files in `directory`."""
        paths = [path for path in Path(directory).rglob("*") if path.is_file()]
        files = {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
        self.commits[f"{len(self.commits):040}"] = files

    def resolve_request(self, path):
        """Return the commit and the response body for the URL `path`; None if it is unknown."""
        _, separator, suffix = path.partition(f"/{MODEL_NAME}/")
        if not separator:
            return None, b""
        route, revision, *path_segments = suffix.split("/")
        commit = max(self.commits) if revision == "main" else revision
        if route == "resolve":
            return commit, self.commits[commit]["/".join(path_segments)]
        siblings = [{"rfilename": name} for name in self.commits[commit]]
        return commit, json.dumps({"id": MODEL_NAME, "sha": commit, "siblings": siblings}).encode()


@pytest.fixture(autouse=True)
def retry_delays(monkeypatch):
    """The delays that the client requests between retries, which are skipped."""
    delays = []
    monkeypatch.setattr(time, "sleep", delays.append)
    monkeypatch.delenv("HF_ENDPOINT", raising=False)
    return delays


@pytest.fixture
def set_endpoint(monkeypatch):
    """A function that points the hub client at a port on localhost."""

    def set_port(port):
        endpoint = f"http://127.0.0.1:{port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)

    return set_port


@pytest.fixture
def hub(set_endpoint, tmp_path):
    with MockHub() as server:
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        set_endpoint(server.server_port)
        server.publish_commit(write_tiny_bert(tmp_path / "source", pooling={"pooling_mode": "cls"}))
        yield server
        server.shutdown()


def test_download_is_logged_once_and_then_cached(hub, cache_root, tmp_path):
    (tmp_path / "source/unused.bin").write_bytes(b"weights for another library")
    with (tmp_path / "source/tokenizer.json").open("a") as file:
        file.write(" " * 2_000_000)
    hub.publish_commit(tmp_path / "source")
    messages = []
    files = fetch_encoder(MODEL_NAME, messages.append)
    [message] = messages
    assert f"{MODEL_NAME} (2 MB) from {constants.ENDPOINT} to {cache_root}" in message
    assert not any("unused" in path for path, _ in hub.requests)
    hub.requests.clear()
    assert fetch_encoder(MODEL_NAME, pytest.fail) == files
    assert fetch_fitted_encoder(files.identity, None, pytest.fail) == files
    assert not hub.requests


def test_local_copy_has_same_digest(hub, tmp_path):
    identity = fetch_encoder(MODEL_NAME, print).identity
    files = fetch_fitted_encoder(identity, str(tmp_path / "source"), pytest.fail)
    assert files.digest == identity.digest


def test_no_token_and_no_telemetry_are_sent(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    fetch_encoder(MODEL_NAME, print)
    assert constants.HF_HUB_DISABLE_TELEMETRY
    assert hub.requests
    for path, headers in hub.requests:
        assert MODEL_NAME in path
        assert "Authorization" not in headers


def test_mirror_receives_hf_token(hub, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", constants.ENDPOINT)
    hub.override_status = lambda request: (
        None if request.headers["Authorization"] == "Bearer hf_x" else 401
    )
    monkeypatch.delenv("HF_TOKEN", raising=False)
    with pytest.raises(DocprismError, match=r"error 401.*HF_TOKEN"):
        fetch_encoder(MODEL_NAME, print)
    monkeypatch.setenv("HF_TOKEN", "hf_x")
    assert fetch_encoder(MODEL_NAME, print).pooling == "cls"


def test_mirror_receives_no_stored_login(hub, monkeypatch, tmp_path):
    (tmp_path / "token").write_text("hf_made_up")
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
    monkeypatch.setenv("HF_ENDPOINT", constants.ENDPOINT)
    monkeypatch.delenv("HF_TOKEN", raising=False)
    fetch_encoder(MODEL_NAME, print)
    assert not any("Authorization" in headers for _, headers in hub.requests)


@pytest.mark.parametrize("failure", [429, "timeout"])
def test_download_retries_each_failed_request(hub, monkeypatch, failure):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.3)
    failed_requests = set()

    def fail_first_attempt(request):
        key = request.command, request.path
        is_exempt = failure == "timeout" and not request.path.endswith(("main", "tensors"))
        if key in failed_requests or is_exempt:
            return None
        failed_requests.add(key)
        if failure == "timeout":
            threading.Event().wait(10)  # longer than the client's timeout
            return None
        return failure

    hub.override_status = fail_first_attempt
    assert fetch_encoder(MODEL_NAME, print).pooling == "cls"
    assert ("GET", f"/api/models/{MODEL_NAME}/revision/main") in failed_requests


def test_persistent_rate_limit_is_reported(hub):
    hub.override_status = lambda request: 429 if "safetensors" in request.path else None
    with pytest.raises(
        DocprismError, match=f"status 429. Try again later.* {OFFLINE_HINT_PATTERN}"
    ):
        fetch_encoder(MODEL_NAME, print)


@pytest.mark.parametrize(
    "pattern",
    [
        "snapshots/*/config.json",
        "snapshots/*/tokenizer.json",
        "snapshots/*/model.safetensors",
        "main/listing.json",
    ],
)
def test_corrupt_download_is_replaced(hub, cache_root, corrupt_file, pattern):
    files = fetch_encoder(MODEL_NAME, print)
    corrupt_file(next(cache_root.rglob(pattern)).resolve())
    assert fetch_encoder(MODEL_NAME, print) == files
    hub.requests.clear()
    assert fetch_encoder(MODEL_NAME, pytest.fail) == files
    assert not hub.requests


@pytest.mark.parametrize("removed", ["checksums", "links"])
def test_corruption_is_detected_by_etag_or_recorded_checksum(hub, cache_root, removed):
    files = fetch_encoder(MODEL_NAME, print)
    weights_path = next(cache_root.glob("hub/*/snapshots/*/model.safetensors"))
    content = weights_path.read_bytes()
    if removed == "links":  # as in a copy of the cache
        weights_path.unlink()
    else:  # as after another program's download
        shutil.rmtree(cache_root / "assets")
    weights_path.write_bytes(content[:-100] + bytes(100))
    messages = []
    assert fetch_encoder(MODEL_NAME, messages.append) == files
    assert "is damaged" in messages[0]


def test_job_replaces_corrupt_tokenizer(hub, tmp_path, corrupt_file):
    expected = open_encoder(fetch_encoder(str(tmp_path / "source"), print)).encode(["barn tide"])
    files = fetch_encoder(MODEL_NAME, print)
    corrupt_file(Path(files.tokenizer))
    assert np.array_equal(open_encoder(files).encode(["barn tide"]), expected)


def test_cache_without_checksums_works_offline(hub, cache_root, monkeypatch):
    files = fetch_encoder(MODEL_NAME, print)
    shutil.rmtree(cache_root / "assets/docprism/downloads")
    for manifest in list(cache_root.rglob("checksums.json")):
        manifest.unlink()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert fetch_fitted_encoder(files.identity, None, pytest.fail) == files


def test_new_revision_affects_neither_cache_nor_stored_model(hub, cache_root, tmp_path):
    identity = fetch_encoder(MODEL_NAME, print).identity
    hub.publish_commit(write_tiny_bert(tmp_path / "source", make_random_weights(seed=1)))
    assert fetch_encoder(MODEL_NAME, pytest.fail).identity == identity
    shutil.rmtree(cache_root)  # as on another machine
    assert fetch_encoder(MODEL_NAME, print).digest != identity.digest
    assert fetch_fitted_encoder(identity, None, print).identity == identity


def test_cache_of_another_program_is_reused_and_completed(hub):
    for filename in ("config.json", "tokenizer.json", "model.safetensors"):
        huggingface_hub.hf_hub_download(MODEL_NAME, filename, token=False)
    assert fetch_encoder(MODEL_NAME, pytest.fail).pooling == "cls"


def test_onnx_external_data_is_downloaded(hub, tmp_path):
    directory = Path(write_tiny_encoder(tmp_path / "onnx"))
    expected = open_encoder(fetch_encoder(str(directory), pytest.fail)).encode(["barn tide"])
    graph_path = directory / "model.onnx"
    onnx.save(
        onnx.load(graph_path), graph_path, save_as_external_data=True, location="model.onnx_data"
    )
    hub.publish_commit(directory)
    assert np.array_equal(
        open_encoder(fetch_encoder(MODEL_NAME, print)).encode(["barn tide"]), expected
    )


def test_unsupported_model_is_rejected_before_weights_download(hub, tmp_path):
    hub.publish_commit(write_tiny_bert(tmp_path / "source", pooling={"pooling_mode": "max"}))
    with pytest.raises(DocprismError, match="pools by max"):
        fetch_encoder(MODEL_NAME, pytest.fail)
    assert not any("safetensors" in path for path, _ in hub.requests)


def test_unknown_model_name_is_reported(hub):
    with pytest.raises(DocprismError, match=r"'someone/tyni': .* no public model .* spelling"):
        fetch_encoder("someone/tyni", pytest.fail)


def test_unwritable_cache_is_reported(hub, cache_root):
    cache_root.mkdir()
    (cache_root / "hub").write_text(
        "A file blocks the directory even for root, unlike permissions."
    )
    with pytest.raises(DocprismError, match=r"cannot write to .*hub .*HF_HOME"):
        fetch_encoder(MODEL_NAME, pytest.fail)


def test_offline_mode_error_suggests_alternatives():
    with pytest.raises(DocprismError, match=f"HF_HUB_OFFLINE .* {OFFLINE_HINT_PATTERN}"):
        fetch_encoder(ENGLISH_ENCODER, pytest.fail)


@pytest.mark.parametrize("interrupted", [False, True], ids=["first", "interrupted"])
def test_refused_connection_fails_without_retries(
    hub, cache_root, set_endpoint, retry_delays, interrupted
):
    if interrupted:
        fetch_encoder(MODEL_NAME, print)
        next(cache_root.glob("hub/*/snapshots/*/model.safetensors")).unlink()
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        set_endpoint(closed_socket.getsockname()[1])
        with pytest.raises(DocprismError, match=f"cannot be reached .* {OFFLINE_HINT_PATTERN}"):
            fetch_encoder(MODEL_NAME, pytest.fail)
    assert not retry_delays


def test_silent_server_fails_after_retries(set_endpoint, monkeypatch, retry_delays):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.02)
    with socket.create_server(("127.0.0.1", 0)) as silent_socket:
        set_endpoint(silent_socket.getsockname()[1])
        with pytest.raises(DocprismError, match=f"cannot be reached .* {OFFLINE_HINT_PATTERN}"):
            fetch_encoder(MODEL_NAME, pytest.fail)
    assert retry_delays
