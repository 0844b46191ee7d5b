import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from configs.errors import InputError
from datamodules.files.downloads import Download

CONTENT = b"the release"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZETUNE_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, CONTENT
        url = f"http://127.0.0.1:{server.server_port}/data/train.pkl"
        server.download = Download(url, hashlib.sha256(CONTENT).hexdigest())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_fetched_once_and_again_if_damaged(server):
    path = server.download.fetch()
    assert (path.read_bytes(), path.suffix) == (CONTENT, ".pkl")
    assert (server.download.fetch(), server.requests) == (path, 1)
    path.write_bytes(b"the relapse")
    assert (server.download.fetch().read_bytes(), server.requests) == (CONTENT, 2)


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [(200, b"a log-in pg", "wrong checksum"), (200, CONTENT[:4], "download"), (404, CONTENT, "HTTPError")],
)
def test_a_broken_download_is_refused_and_not_kept(status, body, message, server, tmp_path):
    server.status, server.body = status, body
    with pytest.raises(InputError, match=f"{message}.*data.path="):
        server.download.fetch()
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


def test_a_server_that_is_gone_is_named(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"Could not download http://127.*data\.path="):
        server.download.fetch()
