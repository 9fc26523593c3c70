"""Fetching the built-in encoder, from a hub of the tests' own."""

import hashlib
import os
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from morrow_tui.common.errors import EncoderError
from morrow_tui.models import builtin_files
from morrow_tui.models.builtin_files import MINILM_ONNX, HubModel
from tests.support.commands import run, run_process, statuses

CONTENT = b"weights " * 1000
MODEL = replace(
    MINILM_ONNX, size_and_sha256={"onnx/model.onnx": (len(CONTENT), hashlib.sha256(CONTENT).hexdigest())}
)


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.server.paths.append(self.path)
        if self.server.refusals:
            return self.send_error(self.server.refusals.pop())
        self.send_response(200)
        self.send_header("x-repo-commit", MINILM_ONNX.revision)
        self.send_header("etag", '"tag"')
        self.send_header("content-length", len(CONTENT))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.paths, server.refusals = CONTENT, [], []
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MORROW_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", url)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_half_downloaded_file_is_fetched_again_at_the_pinned_revision(hub):
    MODEL.download(lambda *_: None)
    os.truncate(MODEL.folder / "onnx/model.onnx", 100)
    assert MODEL.missing()
    steps = []
    MODEL.download(lambda *step: steps.append(step))
    assert (MODEL.folder / "onnx/model.onnx").read_bytes() == CONTENT
    assert steps[-1] == ("Downloading the encoder", len(CONTENT), len(CONTENT))
    assert all(MINILM_ONNX.revision in path for path in hub.paths if "model.onnx" in path)


@pytest.mark.parametrize("refusals", [[429], [429, 503]])
def test_a_busy_hub_is_asked_again(hub, refusals):
    hub.refusals = [*refusals]
    MODEL.download(lambda *_: None)
    assert not MODEL.missing()


def test_a_download_with_the_wrong_content_is_not_kept(hub):
    hub.content = CONTENT.upper()
    with pytest.raises(EncoderError, match="was damaged"):
        MODEL.download(lambda *_: None)
    assert MODEL.missing()


def test_with_no_network_one_message_says_what_to_do_and_the_draft_is_kept(tmp_path, monkeypatch, closed_url):
    monkeypatch.setenv("MORROW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_ENDPOINT", closed_url)
    MINILM_ONNX.folder.mkdir(parents=True)
    (MINILM_ONNX.folder / "tokenizer.json").write_text('{"cut')
    result = run_process("teach", "give recipes in grams", "--yes")
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert result.stderr.count("Cannot download") == 1 and "Check the network" in result.stderr
    assert list(statuses().values()) == ["draft"]


def test_a_folder_of_damaged_files_is_named(tmp_path):
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("junk")
    run("config", "encoder", f"folder:{tmp_path}")
    message = run("teach", "give recipes in grams", status=1).stderr
    assert f"{tmp_path} is damaged" in message and "Delete" not in message


def test_the_manual_lists_every_download_with_its_size():
    manual = (Path(__file__).parents[2] / "docs" / "models.md").read_text()
    models = [model for model in vars(builtin_files).values() if isinstance(model, HubModel)]
    sizes = {model.repository: sum(size for size, _ in model.size_and_sha256.values()) for model in models}
    rows = [f"| `{name}` | {size / 10**6:.0f} MB |" for name, size in sizes.items()]
    assert rows and [row for row in rows if row not in manual] == []
