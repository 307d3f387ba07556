"""The case corpora, through the real binaries."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import BIN, HERE, run

CASES, CHECKS = HERE.parent / "cases", HERE.parent / "checks"


def test_filesystem_cases():
    assert "0 failed" in run(sys.executable, CHECKS / "fs_cases.py", CASES / "fs.json", "--", "fs-server").stdout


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
    corpora = [CASES / "tool-calls.jsonl", CASES / "streams.jsonl"]
    assert "124 passed" in run(sys.executable, CHECKS / "call_cases.py", *corpora, "--", *host).stdout
