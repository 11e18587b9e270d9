"""What `deploy.files` sends."""

import subprocess

from launcher.files import list_files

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
