"""Folders are written whole, and replace only what simadapt wrote."""

import hashlib
import json

import pytest

from simadapt.files import staged_folder, write_folder

MANIFEST = ".manifest.json"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_second_writing_replaces_the_first_and_leaves_the_users_files(tmp_path):
    (sound := tmp_path / "a.wav").write_bytes(b"RIFF")
    out = tmp_path / "new/out"
    write_folder(out, {"page": "é", "media/a": sound, "old": b"1", "edited": b"1"}, MANIFEST)
    assert contents(out)["media/a"] == b"RIFF" and contents(out)["page"] == "é".encode()
    (out / "edited").write_bytes(b"2")
    (out / "media/mine").write_bytes(b"3")
    write_folder(out, {"page": "b", "media/b": b"4"}, MANIFEST)
    expected = {"page": b"b", "media/b": b"4", "edited": b"2", "media/mine": b"3"}
    assert contents(out) == expected
    for name in "edited", "media/mine", "media":
        with pytest.raises(ValueError, match="would be replaced"):
            write_folder(out, {"page": "c", name: "c"}, MANIFEST)
    with pytest.raises(ValueError, match="cannot be written"):
        write_folder(out, {"page": "c", "media/c": tmp_path / "absent"}, MANIFEST)
    assert contents(out) == expected


def test_a_manifest_cannot_name_a_file_outside_its_folder(tmp_path):
    (outside := tmp_path / "notes").write_bytes(b"")
    (out := tmp_path / "out").mkdir()
    (out / MANIFEST).write_bytes(json.dumps({"../notes": hashlib.sha256().hexdigest()}).encode())
    write_folder(out, {"page": ""}, MANIFEST)
    assert outside.exists()


def test_a_new_folder_never_replaces_one_that_was_filled_meanwhile(tmp_path):
    with pytest.raises(ValueError, match="cannot be written"), staged_folder(tmp_path / "a") as d:
        (d / "answers").write_bytes(b"second")
        write_folder(tmp_path / "a", {"answers": "first"}, MANIFEST)
    assert contents(tmp_path) == {"a/answers": b"first"}
