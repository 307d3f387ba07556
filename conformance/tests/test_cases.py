"""The case corpora, through the real binaries."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import BIN, HERE, put, run, sdk

CASES, CHECKS = HERE.parent / "cases", HERE.parent / "checks"


@pytest.mark.parametrize("cases", ["fs.json", "fs-reports.json"])
def test_filesystem_cases(cases):
    assert " 0 failed" in run(sys.executable, CHECKS / "fs_cases.py", CASES / cases, "--", "fs-server").stdout


def test_nothing_is_lost_between_a_server_and_the_model():
    host = ["agent-host", "run", "--config", "{config}", "--base-url", "{url}", "--model", "replay", "--yes", "Do it."]
    assert "12 of 12" in run(sys.executable, CHECKS / "host_cases.py", CASES / "host.json", "--", *host).stdout


def test_kills_rival_servers_and_other_programs_saves():
    # The checks that compare costs are benchmarks.
    untimed = "^(?!many_edits|a_small_change_costs)"
    assert "11 of 11" in run(sys.executable, CHECKS / "fs_faults.py", BIN, "--only", untimed).stdout


@pytest.fixture
def exfat(tmp_path):
    """A real disk that ignores case."""
    if os.geteuid() != 0 or not Path("/dev/fuse").exists() or not Path("/dev/loop-control").exists():
        pytest.skip("mounting an exFAT image needs root, FUSE and a loop device")
    with open(image := tmp_path / "disk.img", "wb") as file:
        file.truncate(32 << 20)
    run("mkfs.exfat", image)
    (disk := tmp_path / "disk").mkdir()
    device = run("losetup", "--find", "--show", image).stdout.strip()
    try:
        subprocess.run(
            ["mount.exfat-fuse", device, disk], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        yield disk
        run("umount", "--lazy", disk)
    finally:
        run("losetup", "--detach", device)


def test_confinement_on_a_disk_that_ignores_case(exfat):
    work = exfat / "Work"
    for name in ("Ref/r.txt", "Privé/p.txt", "Notes.txt"):
        put(work / name, "old")
    assert (work / "PRIVÉ/P.TXT").read_text() == "old"
    with sdk(
        "fs-server", work, f"{work}/ref:ro", "--deny", "Privé", "--deny", "Été", "--journal", work / "State/journal"
    ) as call:
        call("write_file", path="state/JOURNAL/format", content="9", fails="hidden")
        call("write_file", path=f"{exfat}/work/notes.TXT", content="new")
        for folder in ("Ref", "ref", "REF"):
            call("write_file", path=f"{folder}/r.txt", content="new", fails="read-only")
            call("delete_path", path=folder, recursive=True, fails="read-only")
        for path in ("PRIVÉ/p.txt", "state/Journal/format"):
            call("read_text_file", path=path, fails="hidden")
        call("create_directory", path="ÉTÉ", fails="hidden")
        call("move_file", source="Notes.txt", destination="NOTES.txt")
        assert "NOTES.txt" in os.listdir(work)
        call("undo_change"), call("undo_change")
    assert (
        "Notes.txt" in os.listdir(work)
        and (work / "Notes.txt").read_text() == (work / "Ref/r.txt").read_text() == "old"
    )


def test_filesystem_cases_as_an_ordinary_user():
    with tempfile.TemporaryDirectory() as folder:
        for path in (BIN / "fs-server", CHECKS / "fs_cases.py", CASES / "fs.json"):
            shutil.copy(path, folder)
        Path(folder).chmod(0o777)
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        options = {"cwd": folder, "env": {"HOME": folder}, "capture_output": True, "text": True, **user}
        command = ["/usr/bin/python3", "fs_cases.py", "fs.json", "--", f"{folder}/fs-server"]
        assert "45 passed" in subprocess.run(command, **options).stdout

        # Only an ordinary user meets a folder that cannot be read, or a file that cannot be replaced.
        Path(folder, "d/locked").mkdir(parents=True, mode=0)
        Path(folder, "d/theirs").write_text("old")
        Path(folder, "d/theirs").chmod(0o666)
        before = Path(folder, "d/theirs").stat()
        meta = {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        for name, arguments, expected in [
            ("search_files", {"path": ".", "pattern": "theirs"}, "Skipped 1 unreadable"),
            ("write_file", {"path": "theirs", "content": "new"}, "Successfully"),
        ]:
            call = {
                "jsonrpc": "2.0",
                "id": 1,
                "method": "tools/call",
                "params": {"name": name, "arguments": arguments, "_meta": meta},
            }
            assert expected in subprocess.run(["./fs-server", "d"], input=json.dumps(call), **options).stdout
        assert Path(folder, "d/theirs").stat().st_uid == before.st_uid


def test_tool_call_and_stream_cases():
    host = ["agent-host", "run", "--config", "{config}", "--base-url", "{url}", "--model", "replay", "--yes", "Do it."]
    corpora = sorted(CASES.glob("*.jsonl"))
    assert "150 passed" in run(sys.executable, CHECKS / "call_cases.py", *corpora, "--", *host).stdout


def test_host_faults():
    assert "13 of 13" in run(sys.executable, CHECKS / "host_faults.py", BIN).stdout
