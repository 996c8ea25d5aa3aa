"""Downloads, against a stand-in for the hub on loopback."""

import hashlib
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from huggingface_hub import constants

import tabstudio as ts
from tabstudio import hub
from tabstudio.model.settings import ENCODERS
from tabstudio.progress import silent

NAME, NEWEST, TESTED = "maker/tiny", "a" * 40, "b" * 40
SMALL_FILES = dict.fromkeys(["config.json", "tokenizer.json", "tokenizer_config.json"], b"{}")


class StandIn(BaseHTTPRequestHandler):
    """Serves `server.files` at any commit. `server.fault` is a status, "silence", or "cut" for half of the weights."""

    def do_GET(self):
        path, files, fault = urlsplit(self.path).path, self.server.files, self.server.fault
        self.server.asked.append((self.command, path))
        if fault == "silence":
            return
        if isinstance(fault, int):
            self.answer(b"{}", status=fault)
        elif "/tree/" in path:
            entries = [{"type": "file", "path": name, "size": len(data), "oid": name} for name, data in files.items()]
            self.answer(json.dumps(entries).encode())
        elif path.startswith("/api/"):
            self.answer(json.dumps({"id": NAME, "sha": NEWEST}).encode())
        else:
            commit, name = path.split("/resolve/")[1].split("/", 1)
            self.answer(files[name], commit, is_cut=fault == "cut" and name == "model.safetensors")

    do_HEAD = do_GET

    def answer(self, data, commit=NEWEST, status=200, is_cut=False):
        self.send_response(status)
        self.send_header("Content-Length", len(data))
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha256(data).hexdigest())
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data[:100] if is_cut else data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    server.files = SMALL_FILES | {"model.safetensors": bytes(3_000_000), "onnx/model.onnx": bytes(2_000_000)}
    server.fault, server.asked = None, []
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 1_000_000)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # between the client's own attempts
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.shutdown()
    server.server_close()


def downloads(server):
    return [path for method, path in server.asked if method == "GET" and "/resolve/" in path]


def test_the_size_is_said_first_and_progress_runs_up_to_it(server):
    said = []
    folder = hub.fetch(NAME, lambda done, stage: said.append((done, stage, len(downloads(server)))))
    assert (0, f"Downloading {NAME}: 3 MB", 0) in said and said[-1][1].endswith("3 MB of 3 MB") and said[-1][0] > 0.99
    assert {path.name for path in folder.iterdir()} == {*SMALL_FILES, "model.safetensors"}


def test_a_pinned_model_comes_at_its_revision_and_only_once(server, monkeypatch):
    monkeypatch.setitem(hub.PINNED, NAME, hub.Pinned(TESTED, 3_400_000_000))
    assert "3.4 GB" in hub.download_notice(NAME) and not server.asked
    assert hub.fetch(NAME).name == TESTED and all(TESTED in path for _, path in server.asked)
    server.asked.clear()
    assert hub.fetch(NAME).name == TESTED and hub.download_notice(NAME) is None and not server.asked


def test_every_model_that_is_named_is_pinned():
    root = Path(__file__).parents[1]
    named = {
        name for page in root.glob("docs/*.md") for name in re.findall(r"HuggingFaceTB/[\w.-]+\w", page.read_text())
    }
    assert {*named, *ENCODERS, ts.Asking().language_model, ts.Fitting().language_model} - {"none"} <= hub.PINNED.keys()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (401, "refused it"),
        (403, "refused it"),
        (404, "does not have it"),
        (503, "error 503"),
        ("silence", "could not be reached"),
        ("cut", "connection broke"),
    ],
)
def test_a_failed_download_is_explained_and_can_be_tried_again(server, fault, cause):
    server.fault = fault
    with pytest.raises(ts.InputError, match=f"{NAME} could not be downloaded.*{cause}.*--language-model"):
        hub.load_language_model(NAME, silent)
    assert hub.download_notice(NAME)
    server.fault = None
    assert (hub.fetch(NAME) / "model.safetensors").stat().st_size == 3_000_000


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(server, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    with pytest.raises(ts.InputError, match=r"could not be downloaded\. Not a directory"):
        hub.fetch(NAME)


def test_a_model_without_safetensors_is_refused_before_any_download(server):
    server.files = SMALL_FILES | {"pytorch_model.bin": b"pickled"}
    with pytest.raises(ts.InputError, match="no safetensors"):
        hub.fetch(NAME)
    assert not downloads(server)


def test_a_folder_that_is_not_there_is_not_sought_on_the_hub(server, tmp_path):
    with pytest.raises(ts.InputError, match="no such folder"):
        hub.load_language_model(str(tmp_path / "absent"), silent)
    assert hub.download_notice(str(tmp_path / "absent")) is None and not server.asked
