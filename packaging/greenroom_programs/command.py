"""The wheel's two commands. As a script, it is `greenroom`."""

import os
import runpy
import sys

HOME = os.path.dirname(os.path.abspath(__file__))


def _become(*words: str) -> None:
    """Makes this interpreter the default `python`, and the one whose torch a learner takes."""
    os.environ["GREENROOM_INTERPRETER"] = sys.executable
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    os.execv(words[0], [*words, *sys.argv[1:]])


def main() -> None:
    if sys.argv[1:2] == ["train"] and not {"-h", "--help", "--version"} & set(sys.argv):
        # It exits if there is no learner, before there is a run's folder to leave behind.
        runpy.run_path(os.path.join(HOME, "learner.py"))["choose_or_exit"]()
    _become(os.path.join(HOME, "bin/greenroom"))


def cluster() -> None:
    _become(sys.executable, os.path.join(HOME, "share/greenroom/deploy/cluster"))


if __name__ == "__main__":
    main()
