"""What `deploy.files` sends, and how a run comes back."""

import subprocess

import pytest
from launcher.errors import ClusterError
from launcher.files import fetch_run, list_files

PRIVATE = [
    ".env",
    ".ssh/config",
    "task/server.pem",
    "id_ed25519",
    "keys/ca.pem",
    "keys/token",
    "first/run.json",
    "data/table.csv",
    "task/notes.log",
]


def test_what_is_private_stays_unless_it_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in [*PRIVATE, "task/task.py"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    subprocess.run(["git", "init", "--quiet"], check=True)
    (tmp_path / ".gitignore").write_text("/data/\n*.log\n")
    assert list(list_files(["."])) == ["task/task.py"]
    said = capsys.readouterr().err
    for words in ("/.env, which is hidden", "/data, which git ignores", "/keys, which may be a"):
        assert words in said
    assert sorted(list_files([".", "data", ".env"])) == [".env", "data/table.csv", "task/task.py"]


def test_a_copy_that_breaks_off_between_two_files_replaces_nothing(tmp_path):
    for place in ("there", "here"):
        (tmp_path / place).mkdir()
        (tmp_path / place / "run.json").write_text('{"run_id": 1}')
        (tmp_path / place / "summary.json").write_text(place)
    # It ends as kubectl does when it loses its connection.
    broken = 'tar -C "$0" -cf - run.json summary.json | head -c 1024; echo lost >&2; exit 1'
    with pytest.raises(ClusterError, match="lost"):
        fetch_run(["sh", "-c", broken, tmp_path / "there"], tmp_path / "here")
    assert (tmp_path / "here/summary.json").read_text() == "here"
