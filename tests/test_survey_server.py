"""`simadapt survey --serve`, asked as its page asks. benchmarks/classroom.py has a crowd."""

import json
import signal
import socket
from types import SimpleNamespace

import pandas as pd
import pytest
from surveys import Server, fetch, message, row, settings_in

from simadapt import load_study
from simadapt.cli import main
from simadapt.collecting import server as serving
from simadapt.collecting.survey import Site

ITEMS = "id,size\na,1\nb,2\nc,4\nd,8\n-e,16\n"
ROWS = [row(1, "abc", "c"), row(2, "aad", "d", "passed"), row(3, ["b", "-e", "c"], ["-e"])]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "items.csv").write_text(ITEMS, "utf-8")
    return tmp_path


def started(folder, **options):
    """A new server's store, and a function that posts to it."""
    people = serving.Participants(Site(folder, questions=5, **options))
    key = people.site.settings["key"]
    return people, lambda *parts, **changes: people.store(message(key, *parts, **changes))


def stored(folder):
    files = sorted(folder.glob("answers/*.csv"))
    return [pd.read_csv(path, dtype=str, keep_default_na=False) for path in files]


def test_a_repeated_or_overtaken_request_changes_nothing(folder):
    _, post = started(folder)
    for count in (1, 3, 3, 2):
        receipt = post(1, "=Ann", ROWS[:count])
    [file] = stored(folder)
    assert receipt["revision"] == 3 and file.drop(columns="session").to_numpy().tolist() == [
        ["a", "b", "c", "c", "'=Ann", "1", "1.500", ""],
        ["a", "a", "d", "d", "'=Ann", "2", "1.500", "passed"],
        ["b", "'-e", "c", "'-e", "'=Ann", "3", "1.500", ""],
    ]
    assert load_study(folder).judgments.subject.tolist() == ["=Ann"] * 2
    assert [one["code"] for one in started(folder)[0].sessions()] == ["=Ann"]


def test_an_answer_that_is_taken_back_goes_and_a_restart_needs_only_the_files(folder):
    started(folder)[1](1, "ann", ROWS)
    people, post = started(folder)
    assert [one["done"] for one in people.sessions()] == [3]
    post(1, "ann", ROWS[:2], revision=4)
    assert stored(folder)[0].trial.tolist() == ["1", "2"]
    post(1, "ann", [], revision=6)
    assert stored(folder) == [] and people.sessions() == []


@pytest.mark.filterwarnings("ignore::simadapt.studies.StudyWarning")
@pytest.mark.parametrize(
    ("ask", "rows"),
    [
        ("odd", [row(1, "aad", "d", "passed")]),
        ("odd", [row(1, "aad", "a", "failed"), row(2, "bbd", "b", "failed"), row(3, "abc", "a")]),
        ("rating", [row(1, "ab", [4])]),
        ("rating", [row(1, "aa", [7], "passed")]),
        ("2-of-3", [row(1, "aabc", "ac", "passed")]),
        ("1-of-2", [row(1, "abc", "b")]),
    ],
)
def test_the_server_restarts_after_any_first_answers(folder, ask, rows):
    started(folder, ask=ask)[1](1, "ann", rows)
    assert started(folder, ask=ask)[0].sessions()[0]["done"] == len(rows)


def test_answers_about_a_withdrawn_item_stay_in_the_file(folder):
    started(folder)[1](1, "ann", ROWS)
    (folder / "items.csv").write_text(ITEMS.replace("-e,16\n", ""), "utf-8")
    (folder / "facets.toml").write_text('[judgments]\ninvalid = "skip"\n', "utf-8")
    with pytest.warns(UserWarning):
        _, post = started(folder)
    post(1, "ann", [*ROWS[:2], row(4, "abd", "d")])
    assert stored(folder)[0].trial.tolist() == ["1", "2", "3", "4"]


def test_one_code_is_two_subjects_unless_the_second_carries_on_for_the_first(folder):
    people, post = started(folder)
    session = post(1, "ann", ROWS[:1])["session"]
    post(2, "ann", [row(1, "bcd", "d")])
    post(3, "ann", ROWS[1:], session=session)  # the first, on another device
    assert sorted(one["done"] for one in people.sessions()) == [1, 3]
    assert sorted(load_study(folder).judgments.subject.value_counts()) == [1, 2]

    # The first device goes on too, so the third was someone else's after all.
    assert post(1, "ann", [ROWS[0], row(2, "acd", "d"), row(3, "abd", "d")])["session"] != session
    assert sorted(load_study(folder).judgments.subject.value_counts()) == [1, 1, 3]


@pytest.mark.parametrize(
    "change",
    [
        {"shown": [*"abz"]}, {"shown": [*"ab"]}, {"shown": [*"aab"], "answer": ["b"]},
        {"shown": "abc"}, {"answer": ["d"]}, {"answer": []}, {"answer": [*"ab"]},
        {"catch": "passed"}, {"trial": 0}, {"trial": 7}, {"trial": 1.0}, {"trial": True},
        {"seconds": -1}, {"seconds": float("nan")},
        {"code": " "}, {"code": "x" * 101}, {"code": "two\nlines"}, {"token": "../ann"},
        {"session": ""}, {"key": "another survey's"}, {"done": -1}, {"revision": "1"},
    ],
    ids=str,
)  # fmt: skip
def test_a_malformed_answer_is_refused_and_nothing_is_written(folder, change):
    people, _ = started(folder)
    body = message(people.site.settings["key"], 1, "ann", [dict(ROWS[0])], done=9)
    (body if change.keys() <= body.keys() else body["rows"][0]).update(change)
    with pytest.raises(ValueError):  # noqa: PT011
        people.store(body)
    assert stored(folder) == []


def test_a_full_survey_still_takes_its_own_participants_answers(folder, monkeypatch):
    monkeypatch.setattr(serving, "MOST_FILES", 1)
    _, post = started(folder)
    post(1, "a/../b", ROWS[:1])
    with pytest.raises(ValueError, match="full"):
        post(2, "bo", ROWS[:1])
    post(1, "a/../b", ROWS)
    assert [len(file) for file in stored(folder)] == [3]


def test_the_address_for_phones_is_not_loopback_or_a_containers(monkeypatch):
    cards = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "10.0.0.7", "wlan0": "10.1.2.3"}
    addresses = {k: [SimpleNamespace(family=socket.AF_INET, address=v)] for k, v in cards.items()}
    states = {name: SimpleNamespace(isup=name != "eth0") for name in cards}
    monkeypatch.setattr(serving.psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(serving.psutil, "net_if_stats", lambda: states)
    assert serving._network_addresses() == ["10.1.2.3", "172.17.0.1"]


def test_a_port_in_use_is_named(folder, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        place = ["--host", "127.0.0.1", "--port", str(taken.getsockname()[1])]
        assert main(["survey", str(folder), "--serve", *place]) == 1
    assert "another --port" in capsys.readouterr().err


def test_the_command_serves_only_the_site_and_only_below_its_secret(folder):
    with Server(folder) as server:
        address, root = server.address, f"http://127.0.0.1:{server.port}/"
        assert "█" in server.printed and len(address.removeprefix(root)) == 25
        key = settings_in(fetch(address + "study.js")[1])["key"]
        assert fetch(address + "answers", body := message(key, 1, "Ann", ROWS))[0] == 200
        assert "1 started, 0 finished" in server.read_until("Ann: 3")

        [file] = folder.glob("answers/*.csv")
        assert (
            fetch(address)[1] == fetch(address[:-1])[1] and b"<svg" in fetch(address + "qr.svg")[1]
        )
        private = ["items.csv", "answers", f"answers/{file.name}", serving.SECRET_FILE]
        for other in [root, root + "study.js", root + "wrong/", *(address + n for n in private)]:
            assert fetch(other)[0] == 404
        assert fetch(root + "wrong/answers", body)[0] == 404
        for bad in (b"", b"[]", b"\xff", {"code": 1}, body | {"rows": [None]}):
            assert fetch(address + "answers", bad)[0] == 400
        found = json.loads(fetch(address + "sessions", {"code": "ANN"})[1])["sessions"]
        assert found == [{"session": body["session"], "code": "Ann", "done": 3}]

        file.unlink()
        file.mkdir()  # so that it cannot be written
        assert fetch(address + "answers", body)[0] == 503
        file.rmdir()
        assert fetch(address + "answers", body)[0] == 200 and len(stored(folder)[0]) == 3
        server.process.send_signal(signal.SIGINT)
        server.read_until("Stopped")
        assert server.process.wait() == 0
