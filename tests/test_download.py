"""The mirror, the cache and the network, against a server on the loopback address."""

import hashlib
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from simadapt import load_study
from simadapt.datasets import download
from simadapt.datasets.download import (
    DataUnavailable,
    WrongChecksum,
    fetch,
    fetch_ahead,
    real_or_builtin,
)

CONTENT, NAME = b"a,b\n1,2\n" * 100, "set/file.csv"


@pytest.fixture
def server(monkeypatch, empty_cache):
    state = SimpleNamespace(body=CONTENT, length=None, status=200, requests=0, first=[], stalls=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            time.sleep(state.stalls.pop() if state.stalls else 0)
            self.send_response(state.first.pop(0) if state.first else state.status)
            self.send_header("Content-Length", str(state.length or len(state.body)))
            self.send_header("Location", "/elsewhere.csv")
            self.end_headers()
            self.wfile.write(state.body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{http.server_port}/file.csv"
        source = {"url": url, "sha256": hashlib.sha256(CONTENT).hexdigest()}
        monkeypatch.setattr(download, "SOURCES", {NAME: source})
        monkeypatch.setattr(download, "RETRY", download.RETRY.new(backoff_factor=0))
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


@pytest.mark.parametrize("first", [[429, 503], [302, 503]])
def test_a_busy_server_is_asked_again_even_after_a_redirect(server, first):
    server.first = list(first)
    assert fetch(NAME).read_bytes() == CONTENT
    assert server.requests == 3


def test_a_silent_server_is_waited_for_once(server, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", (5, 0.5))
    server.stalls = [1.5]
    with pytest.raises(DataUnavailable, match="the connection failed"):
        fetch(NAME)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"status": 404}, "answered 404"),
        ({"status": 429}, "answered 429"),
        ({"body": b"<html>Please sign in</html>"}, "proxy's web page"),
    ],
)
def test_auto_falls_back_and_names_the_cause_and_the_way_out(
    server, empty_cache, capsys, monkeypatch, fault, cause
):
    monkeypatch.setattr(download.provenance, "fallbacks", [])
    vars(server).update(fault)
    assert real_or_builtin(lambda: fetch(NAME), lambda: "built in", "real", "other") == "built in"
    notice = capsys.readouterr().out
    assert cause in notice and str(empty_cache / NAME) in notice


def test_a_cache_that_cannot_be_written_is_named(server, empty_cache):
    empty_cache.write_text("a file, not a folder", "utf-8")
    with pytest.raises(DataUnavailable, match="cache folder cannot be written"):
        fetch(NAME)


def test_fetching_ahead_gives_up_on_a_host_once_and_kernels_do_not_try_again(server, monkeypatch):
    download.SOURCES["set/second.csv"] = download.SOURCES["other/file"] = download.SOURCES[NAME]
    server.status = 429
    missing = fetch_ahead(["set/"])
    assert list(missing) == [NAME, "set/second.csv"] and server.requests == download.RETRY.total + 1
    server.status = 200
    monkeypatch.setenv(download.KNOWN_MISSING, json.dumps(missing))
    with pytest.raises(DataUnavailable, match="429"):
        fetch("set/second.csv")
    assert fetch_ahead(["other/"]) == {} and server.requests == download.RETRY.total + 2


def test_a_refused_connection_is_not_retried(server, monkeypatch):
    monkeypatch.setattr(download.Retry, "sleep", lambda *_: pytest.fail("it waited to try again"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        download.SOURCES[NAME]["url"] = f"http://127.0.0.1:{closed.getsockname()[1]}/file.csv"
        assert "the connection failed" in fetch_ahead(["set/"])[NAME]


@pytest.mark.real_data
def test_the_clips_titles_are_optional(monkeypatch, capsys):
    def unavailable():
        raise DataUnavailable("gone")

    monkeypatch.setattr("simadapt.studies.built_in.magnatagatune.clip_info", unavailable)
    study = load_study("auto")
    assert study.name == "MagnaTagATune" and study.items.title.str.startswith("clip ").all()
    assert "without their titles" in capsys.readouterr().out
