"""The mirror, the cache and the network, against a server on the loopback address."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from simadapt import load_study
from simadapt.datasets import download
from simadapt.datasets.download import DataUnavailable, WrongChecksum, fetch

CONTENT, NAME = b"a,b\n1,2\n" * 100, "set/file.csv"


@pytest.fixture
def server(monkeypatch, empty_cache):
    state = SimpleNamespace(body=CONTENT, length=None, status=200, requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            self.send_response(state.status)
            self.send_header("Content-Length", str(state.length or len(state.body)))
            self.end_headers()
            self.wfile.write(state.body)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{http.server_port}/file.csv"
        source = {"url": url, "sha256": hashlib.sha256(CONTENT).hexdigest()}
        monkeypatch.setattr(download, "SOURCES", {NAME: source})
        monkeypatch.delenv("SIMADAPT_OFFLINE", raising=False)
        monkeypatch.delenv("SIMADAPT_DATA", raising=False)
        yield state
        http.shutdown()


def test_a_file_is_downloaded_once_and_again_if_the_cache_is_damaged(server):
    assert fetch(NAME).read_bytes() == fetch(NAME).read_bytes() == CONTENT
    assert server.requests == 1
    fetch(NAME).write_bytes(CONTENT[:9])
    assert fetch(NAME).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ({"body": b"<html>moved</html>"}, WrongChecksum),
        ({"body": CONTENT[:50]}, WrongChecksum),
        ({"body": CONTENT[:50], "length": len(CONTENT)}, DataUnavailable),
        ({"status": 404}, DataUnavailable),
    ],
)
def test_a_bad_download_is_refused_by_name_and_never_cached(server, empty_cache, fault, error):
    vars(server).update(fault)
    with pytest.raises(error, match=NAME):
        fetch(NAME)
    assert not [path for path in empty_cache.rglob("*") if path.is_file()]


def test_offline_never_asks_the_network_but_uses_the_cache(server, monkeypatch):
    monkeypatch.setenv("SIMADAPT_OFFLINE", "1")
    with pytest.raises(DataUnavailable, match="SIMADAPT_OFFLINE"):
        fetch(NAME)
    assert server.requests == 0
    monkeypatch.setenv("SIMADAPT_OFFLINE", "0")
    path = fetch(NAME)
    monkeypatch.setenv("SIMADAPT_OFFLINE", "1")
    assert fetch(NAME) == path


def test_the_mirror_comes_first_and_is_checked(server, tmp_path, monkeypatch):
    mirrored = tmp_path / "mirror" / NAME
    mirrored.parent.mkdir(parents=True)
    mirrored.write_bytes(CONTENT)
    monkeypatch.setenv("SIMADAPT_DATA", str(tmp_path / "mirror"))
    assert fetch(NAME) == mirrored
    mirrored.write_bytes(CONTENT[:9])
    with pytest.raises(WrongChecksum, match="mirror"):
        fetch(NAME)
    assert server.requests == 0


def test_only_auto_falls_back(empty_cache, monkeypatch, capsys):
    monkeypatch.setenv("SIMADAPT_OFFLINE", "1")
    monkeypatch.delenv("SIMADAPT_DATA", raising=False)
    assert load_study("auto").name == "simulated collection"
    assert "NOTICE" in capsys.readouterr().out
    with pytest.raises(ValueError, match="similarity_ismir12.mat"):
        load_study("magnatagatune")
