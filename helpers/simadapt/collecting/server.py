"""Serve a survey to a class, and write each answer into answers/ (docs/running-a-study.md).

Everything lies below a secret path. A browser posts all of its answers after each change, and is
acknowledged only once its file is written. So a repeated request changes nothing, and a restarted
server needs nothing but the files.
"""

import asyncio
import json
import mimetypes
import re
import secrets
import socket
import sys
from base64 import b32encode
from contextlib import suppress
from io import BytesIO, StringIO
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import psutil
import segno
from tornado import httpserver, netutil, web

from simadapt.checks import check_number
from simadapt.collecting.answer_files import Row, read_rows, write_rows
from simadapt.collecting.survey import MOST_QUESTIONS, Site
from simadapt.reading.items import unescaped

SECRET_FILE = ".simadapt-address"
MOST_FILES, LONGEST_CODE, LARGEST_REQUEST, LONGEST_SECONDS = 2000, 100, 2_000_000, 10**8
TOKEN = "[a-z]{12}"
RATINGS = range(1, 8)


class Participants:
    """The survey's files in answers/: one for each browser that a person has used.

    A file's `token` is known only to its browser, and is the right to change it. Its `session`
    stands for the person, and is shared by the files of someone who changed devices.
    """

    def __init__(self, site: Site) -> None:
        self.site, self.columns = site, site.settings["columns"]
        self.total = site.settings["questions"] + site.settings["catch"]
        self._ids = {item["id"] for item in site.settings["items"]}
        self._paths: dict[str, Path] = {}  # these three are by token
        self._rows: dict[str, dict[int, Row]] = {}  # and then by trial
        self._revisions: dict[str, int] = {}
        for path in sorted(site.folder.glob("answers/**/*.csv")):
            if token := re.fullmatch(f".*-({TOKEN})", path.stem):
                with suppress(ValueError):  # loading the study has said what is wrong with it
                    rows = [r for r in read_rows(path, self.columns) if r.keys() >= {*self.columns}]
                    self._rows[token[1]] = {int(row["trial"]): row for row in rows}
                    self._paths[token[1]] = path

    def sessions(self) -> list[dict[str, Any]]:
        """Each person's session, code and last question answered."""
        people = {}
        for rows in sorted(filter(None, self._rows.values()), key=max):
            session, code = rows[max(rows)]["session"], unescaped(rows[max(rows)]["subject"])
            people[session] = {"session": session, "code": code, "done": max(rows)}
        return sorted(people.values(), key=lambda person: person["code"].casefold())

    def store(self, message: dict[str, Any]) -> dict[str, Any]:
        """Write a browser's answers, and return its receipt. Bad input raises a ValueError."""
        token, session, code = message["token"], message["session"], message["code"]
        check_number("done", message["done"], 0, 2 * MOST_QUESTIONS, whole=True)
        check_number("revision", message["revision"], 0, whole=True)
        _require(message["key"] == self.site.settings["key"], "The page is another survey's.")
        _require(re.fullmatch(TOKEN, token) and re.fullmatch(TOKEN, session), "Bad token.")
        _require(str.isprintable(code) and 0 < len(code.strip()) <= LONGEST_CODE, "Bad code.")
        _require(token in self._rows or len(self._rows) < MOST_FILES, "The survey is full.")
        given = {row["trial"]: self._cells(row, code, message["done"]) for row in message["rows"]}

        if message["revision"] >= self._revisions.get(token, 0):  # else it was overtaken
            # A row about a withdrawn item is not sent again, and stays. One taken back goes.
            kept = {k: row for k, row in self._rows.get(token, {}).items() if k <= message["done"]}
            rows = dict(sorted((kept | given).items()))
            if self._is_contested(token, session, rows):
                session = "".join(secrets.choice(ascii_lowercase) for _ in session)
            rows = {trial: row | {"session": session} for trial, row in rows.items()}
            stem = re.sub(r"\W+", "_", code)[:40]
            path = self._paths.get(token, self.site.folder / "answers" / f"{stem}-{token}.csv")
            write_rows(path, list(rows.values()))
            self._paths[token], self._rows[token] = path, rows
            self._revisions[token] = message["revision"]
        return {"revision": self._revisions[token], "session": session}

    def _is_contested(self, token: str, session: str, rows: dict[int, Row]) -> bool:
        """Whether another browser has answered one of these questions as the same person.

        Then they are probably two people after all, and as one they would lose answers.
        """
        others = (theirs for other, theirs in self._rows.items() if theirs and other != token)
        return any(
            next(iter(theirs.values()))["session"] == session and theirs.keys() & rows.keys()
            for theirs in others
        )

    def _cells(self, row: dict[str, Any], code: str, done: int) -> Row:
        task, trial, shown, answer = self.site.task, row["trial"], row["shown"], row["answer"]
        anchors = int(task.kind == "choice")
        allowed = RATINGS if task.kind == "rating" else shown[anchors:]
        copies = {"": 0, "passed": 1, "failed": 1}[row["catch"]]  # a catch trial shows one twice
        _require(type(trial) is int and 0 < trial <= min(done, self.total), "Bad trial.")
        _require(0 <= row["seconds"] < LONGEST_SECONDS, "Bad time.")
        _require(type(shown) is list and self._ids.issuperset(shown), "Unknown item.")
        _require(len(shown) == len(set(shown)) + copies == anchors + task.options, "Bad question.")
        valid = {one for one in answer if type(one) in (int, str) and one in allowed}
        _require(len(answer) == len(valid) == task.choices, "Bad answer.")
        cells = [*shown, *answer, code, trial, f"{row['seconds']:.3f}", row["catch"]]
        return dict(zip(self.columns[:-1], cells, strict=True))


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


class Handler(web.RequestHandler):
    """GET gives the site's files, and POST takes answers or looks up a code."""

    def initialize(self, secret: str, files: dict[str, Any], participants: Participants) -> None:
        self.secret, self.files, self.participants = secret, files, participants

    def prepare(self) -> None:
        if not secrets.compare_digest(self.path_args[0].encode(), self.secret.encode()):
            raise web.HTTPError(404)

    def get(self, _: str, name: str | None) -> None:
        if name is None:  # the page's links are relative, and need the final slash
            return self.redirect(f"/{self.secret}/?{self.request.query}")
        if (content := self.files.get(name := name or "index.html")) is None:
            raise web.HTTPError(404)
        self.set_header("Content-Type", mimetypes.guess_type(name)[0] or "application/octet-stream")
        self.set_header("Cache-Control", "max-age=86400" if "/" in name else "no-cache")
        return self.write(content.read_bytes() if isinstance(content, Path) else content)

    def post(self, _: str, name: str | None) -> None:
        if name not in ("answers", "sessions"):
            raise web.HTTPError(404)
        try:
            message = json.loads(self.request.body)
            if name == "answers":
                return self.write(self.participants.store(message))
            code, people = str.casefold(message["code"]), self.participants.sessions()
            self.write({"sessions": [one for one in people if one["code"].casefold() == code]})
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            self.set_status(400)
            self.write({"error": str(error)[:200] if type(error) is ValueError else "Malformed."})
        except OSError as error:  # the page keeps the answers, and tries again
            print(f"{error.filename} cannot be written: {error.strerror}.", file=sys.stderr)
            self.set_status(503)


def serve_survey(folder: str | Path, *, host: str = "", port: int = 8000, **options: Any) -> None:
    """Serve a survey until Ctrl-C, as `simadapt survey FOLDER --serve` does.

    Parameters
    ----------
    folder : str or Path
        A study folder. Answers are written to its answers/.
    host : str
        The one address to listen on. By default, all of this computer's.
    port : int
        0 takes any free port.
    **options
        As for `write_survey`.
    """
    check_number("--port", port, 0, 65535, whole=True)
    participants = Participants(site := Site(folder, **options))
    secret = _secret(site.folder / SECRET_FILE)
    try:
        sockets = netutil.bind_sockets(port, host, backlog=MOST_FILES)
    except OSError as error:
        raise ValueError(f"{error.strerror}. Try another --port or --host.") from None
    port = sockets[0].getsockname()[1]
    hosts = _network_addresses() if host in ("", "0.0.0.0") else [host]
    first, *others = (f"http://{name}:{port}/{secret}/" for name in hosts)
    segno.make_qr(first).terminal(drawing := StringIO(), compact=True, border=2)
    segno.make_qr(first).save(picture := BytesIO(), "svg", scale=16, light="white")
    files = site.files(served=True) | {"qr.svg": picture.getvalue()}
    lines = [f"The survey is at {first}", *(f"or else at {other}" for other in others)]
    lines += [site.summary, f"Answers go to {site.folder / 'answers'}. Ctrl-C stops the survey."]
    arguments = {"secret": secret, "files": files, "participants": participants}
    route = web.url(r"/([^/]*)(?:/(.*))?", Handler, arguments)

    async def run() -> None:
        application = web.Application([route], log_function=lambda _: None)
        httpserver.HTTPServer(application, max_body_size=LARGEST_REQUEST).add_sockets(sockets)
        await _show_progress(participants, drawing.getvalue(), "\n".join(lines))

    with suppress(KeyboardInterrupt):
        asyncio.run(run())
    print(f"\n{_progress(participants)}\nStopped. The same command carries on at this address.")


def _secret(file: Path) -> str:
    """It is kept, so that open pages find a restarted server."""
    file.touch(mode=0o600)
    if not re.fullmatch(r"[a-z2-7]{24}", file.read_text("latin-1").strip()):
        file.write_bytes(b32encode(secrets.token_bytes(15)).lower())
    return file.read_text("latin-1").strip()


def _network_addresses() -> list[str]:
    """This computer's addresses, with a home or campus network's before a container's."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    cards = (card for name, card in psutil.net_if_addrs().items() if name in up)
    found = [one.address for card in cards for one in card if one.family == socket.AF_INET]
    found = [address for address in found if not address.startswith(("127.", "169.254."))]
    return sorted(found, key=lambda address: address.endswith(".1")) or ["127.0.0.1"]


def _progress(participants: Participants) -> str:
    people, total = participants.sessions(), participants.total
    finished = sum(one["done"] >= total for one in people)
    counts = ", ".join(f"{one['code']}: {one['done']}" for one in people)
    return f"{len(people)} started, {finished} finished all {total} questions. {counts}"


async def _show_progress(participants: Participants, qr_code: str, heading: str) -> None:
    """Redraw a terminal whenever the counts change; a log gets a line each time."""
    if is_terminal := sys.stdout.isatty():  # the code needs white on black, whatever the theme
        qr_code = "".join(f"\033[97;40m{line}\033[0m\n" for line in qr_code.splitlines())
    shown = ""
    while True:
        if (progress := _progress(participants)) != shown:
            top = f"{qr_code}{heading}\n" if is_terminal or not shown else ""
            print("\033[H\033[J" * (is_terminal and bool(shown)) + top + progress, flush=True)
            shown = progress
        await asyncio.sleep(1)
