"""Starts the programs that lie in this package, beside their libraries."""

import os
import signal
import subprocess
import sys
from pathlib import Path


def _start(name: str) -> int:
    program = Path(__file__).with_name(name)
    if sys.platform == "win32":
        # Ctrl-C reaches both processes, and is the program's to handle.
        signal.signal(signal.SIGINT, lambda _number, _frame: None)
        return subprocess.call([program.with_suffix(".exe"), *sys.argv[1:]])
    os.execv(program, [name, *sys.argv[1:]])


def agent_host() -> int:
    return _start("agent-host")


def llm_server() -> int:
    return _start("llm-server")
