"""What the tests of commands, their sandbox and their undo share."""

import contextlib
import os
import stat
from pathlib import Path

from support import calls, put, run

ALLOWED = ["--allow", "run_command"]


def command(line, **more):
    return calls(("run_command", {"command": line, **more}))


def said(done):
    return done["tool_result"][0]["text"]


def tree(skipped=".git"):
    """Each path's link, or its mode and bytes."""

    def state(path):
        if path.is_symlink():
            return os.readlink(path)
        return stat.S_IMODE(path.stat().st_mode), path.is_file() and path.read_bytes()

    return {str(path): state(path) for path in Path().rglob("*") if skipped not in path.parts}


def git(*arguments):
    return run("git", *arguments).stdout


def make_repository(**files):
    """Commits these files, and all that is in the folder."""
    put(Path.home() / ".gitconfig", "[user]\nname = A\nemail = a@example.com\n[init]\ndefaultBranch = main\n")
    for name, text in files.items():
        put(name, text)
    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "First")


def processes_in(folder):
    """The names of the processes that work in `folder`. In a sandbox they do not know their own ids."""
    names = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.path.samefile(process / "cwd", folder):
                names.append((process / "comm").read_text().strip())
    return names
