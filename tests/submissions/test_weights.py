import hashlib
import os
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from wattmark.core.errors import SetupError
from wattmark.submissions.weights import Weights, fetch

CONTENT = bytes(range(256)) * 40


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        bodies = {"/good": CONTENT, "/altered": CONTENT[::-1], "/broken": CONTENT[:100], "/oversized": CONTENT * 2}
        if self.path == "/broken-chunk":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nffff\r\nabc")
        elif self.path in bodies:
            self.send_response(200)
            self.send_header("Content-Length", max(len(CONTENT), len(bodies[self.path])))
            self.end_headers()
            self.wfile.write(bodies[self.path])
        else:
            self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("WATTMARK_OFFLINE")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def served(server, path="good"):
    url = f"http://127.0.0.1:{server.server_port}/{path}"
    return Weights("net.bin", url, hashlib.sha256(CONTENT).hexdigest(), len(CONTENT))


def test_a_download_is_kept_in_the_cache(server, tmp_path):
    path = fetch(served(server))
    assert path.read_bytes() == CONTENT
    assert path.is_relative_to(tmp_path / "cache")
    assert fetch(served(server)) == path
    assert server.requests == ["/good"]


def test_a_damaged_cache_is_replaced(server):
    fetch(served(server)).write_bytes(CONTENT[::-1])
    assert fetch(served(server)).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("altered", "wrong SHA-256"),
        ("broken", "broke off after 100 of 10,240 bytes"),
        ("broken-chunk", "download failed"),
        ("oversized", "larger than the expected 10,240 bytes"),
        ("missing", "404"),
    ],
)
def test_a_bad_download_leaves_nothing_and_says_what_to_fetch(server, tmp_path, path, cause):
    weights = served(server, path)
    with pytest.raises(SetupError, match=cause) as raised:
        fetch(weights)
    assert all(part in str(raised.value) for part in (weights.url, weights.sha256, "WATTMARK_ASSETS"))
    assert not list(tmp_path.rglob("*"))


def test_offline_opens_no_connection(server, monkeypatch):
    monkeypatch.setenv("WATTMARK_OFFLINE", "1")
    with pytest.raises(SetupError, match="WATTMARK_OFFLINE"):
        fetch(served(server))
    assert server.requests == []


def test_assets_are_found_by_their_sum_before_the_cache(server, tmp_path, monkeypatch):
    fetch(served(server))
    deep = tmp_path / "second" / "a" / "b"
    deep.mkdir(parents=True)
    (deep / "renamed").write_bytes(CONTENT)
    (deep.parent / "net.bin").write_bytes(CONTENT[::-1])
    (deep.parent / "dangling").symlink_to("nowhere")
    monkeypatch.setenv("WATTMARK_ASSETS", os.pathsep.join([str(tmp_path / "absent"), "", str(tmp_path / "second")]))
    assert fetch(served(server, "missing")) == deep / "renamed"


def test_assets_may_lie_behind_links_and_in_the_home_folder(server, tmp_path, monkeypatch):
    for name in ("assets", "disk"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "back").symlink_to(tmp_path / "assets")
    (tmp_path / "assets/models").symlink_to(tmp_path / "disk")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("WATTMARK_ASSETS", "~/assets")
    with pytest.raises(SetupError):
        fetch(served(server, "missing"))
    (tmp_path / "disk/saved").write_bytes(CONTENT)
    assert fetch(served(server, "missing")) == tmp_path / "assets/models/saved"


def test_a_mistyped_folder_and_a_wrong_file_are_named(server, tmp_path, monkeypatch):
    (tmp_path / "net.bin").write_text("<html>the page about the file</html>")
    monkeypatch.setenv("WATTMARK_ASSETS", os.pathsep.join([str(tmp_path), str(tmp_path / "wieghts")]))
    with pytest.raises(
        SetupError, match=r"net\.bin has the right name but the wrong SHA-256.*wieghts, which does not exist"
    ):
        fetch(served(server, "missing"))


def test_assets_may_name_the_file_itself(server, tmp_path, monkeypatch):
    (tmp_path / "saved").write_bytes(CONTENT)
    monkeypatch.setenv("WATTMARK_ASSETS", str(tmp_path / "saved"))
    assert fetch(served(server, "missing")) == tmp_path / "saved"


def test_files_of_another_size_are_not_hashed(server, tmp_path, monkeypatch):
    (tmp_path / "frame.jpg").write_bytes(CONTENT)
    monkeypatch.setenv("WATTMARK_ASSETS", str(tmp_path))
    monkeypatch.setattr(hashlib, "file_digest", lambda *_: pytest.fail("hashed"))
    with pytest.raises(SetupError):
        fetch(replace(served(server, "missing"), size_bytes=5))


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(SetupError, match="cannot be saved"):
        fetch(served(server))
