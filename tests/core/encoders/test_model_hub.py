"""Fetching a model from a hub that is at times down."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch

from decoct.encoders.pretrained import Embedder
from decoct.encoders.pretrained_model import PretrainedModel
from decoct.errors import InputError, Unavailable
from decoct.progress import silent

pytest.importorskip("sentence_transformers")

MODEL = Path(__file__).parents[2] / "stored/models/text"
COMMIT = "c" * 40
FILES = {path.name: path.read_bytes() for path in MODEL.iterdir()} | {"pytorch_model.bin": b"x", "own.py": b"x"}
HANG_UP = 0


class Hub(BaseHTTPRequestHandler):
    """Serves one model. The server's `fault` may give a request another status."""

    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.asked.append(path)
        status = self.server.fault(path)
        if status == HANG_UP:
            return
        if "/resolve/" in path:
            body = FILES[path.rpartition("/")[2]]
        elif "/tree/" in path:
            listing = [{"type": "file", "path": name, "size": len(each), "oid": COMMIT} for name, each in FILES.items()]
            body = json.dumps(listing).encode()
        else:
            body = json.dumps({"id": "lab/tiny", "sha": COMMIT}).encode()
        self.send_response(status or 200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.fault = [], lambda path: None
        address = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        monkeypatch.setattr("time.sleep", lambda seconds: None)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def embedded(name="lab/tiny"):
    return Embedder(PretrainedModel.named(name), torch.device("cpu")).texts(["an oak", "an ash"], silent)


@pytest.mark.parametrize("status", [503, 429, HANG_UP])
def test_a_passing_outage_is_waited_out(hub, status):
    hub.fault = lambda path: status if len(hub.asked) <= 2 else None
    assert torch.equal(embedded(), embedded(str(MODEL)))
    assert not [path for path in hub.asked if path.endswith((".bin", ".py"))]


@pytest.mark.parametrize(("status", "part"), [(503, ""), (HANG_UP, ""), (502, "tokenizer_config.json")])
def test_a_longer_one_is_not_bad_input_and_leaves_no_half_model(hub, status, part):
    hub.fault = lambda path: status if path.endswith(part) else None
    with pytest.raises(Unavailable, match=r"lab/tiny.*Try again"):
        embedded()
    hub.fault = lambda path: 503
    with pytest.raises(Unavailable):
        embedded()
    hub.fault = lambda path: None
    assert torch.equal(embedded(), embedded(str(MODEL)))


def test_a_fetched_model_needs_no_hub(hub):
    first = embedded()
    hub.fault = lambda path: 503
    assert torch.equal(embedded(), first)


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_model_that_the_hub_denies_is_refused_at_once(hub, status):
    hub.fault = lambda path: status
    with pytest.raises(InputError, match="could not be loaded"):
        embedded()
    assert len([path for path in hub.asked if "lab/tiny" in path]) == 1
