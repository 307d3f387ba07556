"""Whole jobs: the reference model at work, and fs-server's changes of many files."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import fs_speed
from rig import BIN, HERE, REFERENCE_MODEL, Json, output

SETS = HERE.parent.parent / "agent-host/src/bin/agent-host/eval"
CASES = HERE.parent / "cases/jobs"
JOBS = ("shared", "practice", "practice_2", "practice_3", "practice_4", "practice_5", "practice_6", "unseen")
HELPS = {"parts": "shared", "similar-examples": "practice_4", "candidates": "practice_4", "sql-grammar": "practice_4"}
FILES = 2000


def host(*flags: str) -> list[object]:
    return [BIN / "agent-host", "run", "--model", REFERENCE_MODEL, "--yes", "--json", *flags, "{prompt}"]


def score(check: str, *arguments: object, agent: list[object] | None = None) -> str:
    """The last line of a check, which sums it up. Its other lines go to standard error."""
    command = [sys.executable, HERE.parent / f"checks/{check}.py", *arguments, "--", *(agent or host())]
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    print(done.stdout, file=sys.stderr)
    return (done.stdout or done.stderr).splitlines()[-1]


def jobs() -> Json:
    one_line = {name: score("agent_tasks", SETS / f"{name}.json") for name in ("everyday", "fresh")}
    return one_line | {name: score("work_jobs", CASES / f"{name}.py") for name in JOBS}


def helps() -> Json:
    return {name: score("work_jobs", CASES / f"{own}.py", agent=host("--without", name)) for name, own in HELPS.items()}


def milliseconds(work: Callable[[], object]) -> float:
    os.sync()
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def changes() -> Json:
    """The journal is in the scratch home folder, and so on the same disk."""
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        root = Path(scratch).resolve()
        for number in range(FILES):
            (root / f"tree/{number % 20}").mkdir(parents=True, exist_ok=True)
            (root / f"tree/{number % 20}/{number}.txt").write_text(f"line {number}\n" * 100)
        server = fs_speed.Server([f"{BIN}/fs-server", str(root)])
        rounds: list[dict[str, float]] = []
        for turn in range(7):
            steps: dict[str, Callable[[], object]] = {
                "cp_and_sync": partial(output, "sh", "-c", 'cp -a "$0/tree" "$0/$1" && sync', root, f"cp{turn}"),
                "copy_folder": partial(server.call, "copy_file", source="tree", destination=f"copy{turn}"),
                "copy_glob": partial(server.call, "copy_file", source="tree/*/*.txt", destination=f"flat{turn}"),
                "delete": partial(server.call, "delete_path", path=f"copy{turn}", recursive=True),
                "restore": partial(server.call, "undo_change"),
            }
            rounds.append({name: milliseconds(work) for name, work in steps.items()})
        server.close()
        if len(list(root.rglob("*.txt"))) != FILES * (1 + 3 * len(rounds)):
            raise RuntimeError("a change failed")
    return {f"{name}_ms": round(statistics.median(times[name] for times in rounds)) for name in rounds[0]}
