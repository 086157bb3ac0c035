"""A served survey and a stand-in for its page, for the tests and the benchmark. Loopback only."""

import json
import re
import signal
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

DIRECT = build_opener(ProxyHandler({}))


class Server:
    """`simadapt survey FOLDER --serve` in a process of its own. It restarts on the same port."""

    def __init__(self, folder, *options):
        self.command = [sys.executable, "-m", "simadapt", "survey", str(folder), "--serve"]
        self.command += ["--host", "127.0.0.1", *options]
        self.port = "0"

    def start(self):
        command = [*self.command, "--port", self.port]
        # A test run in the background ignores Ctrl-C, and the server would inherit that.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8")
        signal.signal(signal.SIGINT, before)
        self.printed = self.read_until("Answers go to")
        self.address, self.port = re.search(r"http://127.0.0.1:(\d+)/\w+/", self.printed).group(
            0, 1
        )
        return self

    def read_until(self, text):
        printed = ""
        while text not in printed:
            assert (line := self.process.stdout.readline()), f"The server ended: {printed}"
            printed += line
        return printed

    def kill(self, *_):
        self.process.kill()
        self.process.communicate()

    __enter__, __exit__ = start, kill


def fetch(address, body=None):
    """The status and the body. A `body` is posted, as JSON unless it is bytes."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    try:
        with DIRECT.open(Request(address, data), timeout=60) as reply:
            return reply.status, reply.read()
    except HTTPError as error:
        with error:
            return error.code, error.read()


def settings_in(script):
    """What study.js tells the page."""
    return json.loads(script.removeprefix(b"const STUDY = ").rstrip(b";\n"))


def message(key, number, code, rows, **changes):
    """What the page of browser `number` posts once it has these rows."""
    token = "".join(chr(ord("a") + int(digit)) for digit in f"{number:012}")
    done = rows[-1]["trial"] if rows else 0
    usual = {"key": key, "token": token, "session": token[::-1].replace("a", "z"), "code": code}
    return usual | {"done": done, "revision": done, "rows": rows} | changes


def row(trial, shown, answer, catch=""):
    return {"trial": trial, "shown": [*shown], "answer": [*answer], "seconds": 1.5, "catch": catch}
