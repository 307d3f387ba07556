"""What fs_faults.py runs on: a scratch world, a stdio MCP client and the command line.

A check takes a `World`, and raises `Fault` if what its docstring says does not hold. It may return a
figure to print. `Unfit` means that it could not get as far as the question, which is no pass either.
"""

import argparse
import contextlib
import json
import os
import queue
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PATIENCE_SECONDS = 20.0


class Fault(Exception):
    """The program does the wrong thing."""


class Unfit(Exception):
    """The scene could not be set."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Fault(otherwise)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Unfit(otherwise)


def within(seconds: float, holds: Callable[[], object]) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def outcome(reply: Json) -> tuple[bool, str]:
    """Whether a tool call succeeded, and its text."""
    if "error" in reply:
        return False, str(reply["error"]["message"])
    return not reply["result"].get("isError"), "".join(block.get("text", "") for block in reply["result"]["content"])


class Peer:
    """An MCP server on stdio."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self._last_id = 0
        self._replies: queue.Queue[Json | None] = queue.Queue()
        threading.Thread(target=self._read_replies, daemon=True).start()
        client = {"name": "faults", "version": "1"}
        hello = self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.info: Json = hello["result"]
        self._write({"method": "notifications/initialized"})

    def _read_replies(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as lines:
            for line in lines:
                if line.endswith(b"\n") and "method" not in (message := json.loads(line)):
                    self._replies.put(message)
        self._replies.put(None)

    def _write(self, message: Json) -> None:
        assert self.process.stdin is not None
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def _send(self, method: str, params: Json) -> None:
        self._last_id += 1
        self._write({"id": self._last_id, "method": method, "params": params})

    def has_replied(self) -> bool:
        return not self._replies.empty()

    def reply(self) -> Json:
        try:
            message = self._replies.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            raise Fault(f"no reply in {PATIENCE_SECONDS:g} s") from None
        if message is None:
            raise Unfit("the server exited")
        return message

    def request(self, method: str, **params: Any) -> Json:
        self._send(method, params)
        return self.reply()

    def begin(self, tool: str, **arguments: Any) -> None:
        self._send("tools/call", {"name": tool, "arguments": arguments})

    def call(self, tool: str, **arguments: Any) -> tuple[bool, str]:
        self.begin(tool, **arguments)
        return outcome(self.reply())

    def must(self, tool: str, **arguments: Any) -> str:
        """A call that only sets the scene."""
        succeeded, text = self.call(tool, **arguments)
        require(succeeded, f"{tool} failed: {text[:200]}")
        return text


def end_group(process: subprocess.Popen[bytes]) -> None:
    """Kills a process that `World.start` made, and its children."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert process.stdin is not None
    with contextlib.suppress(BrokenPipeError):
        process.stdin.close()


class World(contextlib.ExitStack):
    """One check's home folder and processes, which all go when it ends."""

    def __init__(self, binaries: Path) -> None:
        super().__init__()
        self.binaries = binaries
        self.home = self.scratch()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        for kind in ("state", "data", "config", "cache"):
            self.env[f"XDG_{kind.upper()}_HOME"] = str(self.home / kind)

    def scratch(self, inside: Path | None = None) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="fault-", dir=inside))).resolve()

    def _argv(self, program: str, arguments: Sequence[object]) -> list[str]:
        return [str(self.binaries / program), *map(str, arguments)]

    def start(self, program: str, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
        process: subprocess.Popen[bytes] = subprocess.Popen(
            self._argv(program, arguments), cwd=self.home, env=self.env, start_new_session=True,
            stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, **{"stdout": subprocess.DEVNULL, **options},
        )  # fmt: skip
        self.callback(end_group, process)
        return process

    def serve(self, program: str, *arguments: object, **options: Any) -> Peer:
        return Peer(self.start(program, *arguments, stdout=subprocess.PIPE, **options))

    def run(self, program: str, *arguments: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self._argv(program, arguments), cwd=cwd or self.home, env=self.env, stdin=subprocess.DEVNULL,
            capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False,
        )  # fmt: skip


Check = Callable[[World], str | None]


def verdict(check: Check, binaries: Path) -> tuple[str, str | None]:
    try:
        with World(binaries) as world:
            return "ok", check(world)
    except Fault as fault:
        return "FAIL", str(fault)
    except Unfit as reason:
        return "ERROR", str(reason)
    except Exception as error:  # One broken check must not hide the others.
        return "ERROR", repr(error)


def main(checks: Sequence[Check], description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binaries", metavar="BIN_DIR", type=Path)
    parser.add_argument("--only", metavar="RE", default="", help="only the checks whose name matches")
    options = parser.parse_args()
    chosen = [check for check in checks if re.search(options.only, check.__name__)]
    if not chosen:
        parser.error("no check has such a name")
    held = 0
    for check in chosen:
        word, detail = verdict(check, options.binaries.resolve())
        held += word == "ok"
        print(f"{word:5} {check.__name__}" + (f": {' '.join(detail.split())}" if detail else ""), flush=True)
    print(f"{held} of {len(chosen)}")
    return 0 if held == len(chosen) else 1
