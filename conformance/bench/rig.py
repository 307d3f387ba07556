"""What the benchmarks share."""

import contextlib
import json
import os
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HERE = Path(__file__).resolve().parent
BIN = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parent.parent / "target")) / "dist"
TOOLS = Path(os.environ["TEST_TOOLS"])
CHAT_MODEL = TOOLS / "models/smollm2-135m-instruct-q8_0.gguf"
REFERENCE_MODEL = TOOLS / "models/smollm3-3b-q4_k_m.gguf"
GOOSE = TOOLS / "node_modules/@aaif/goose-binary-linux-x64/bin/goose"
EMBEDDING_MODEL = TOOLS / "models/all-minilm-l6-v2-f16.gguf"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def output(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True, stdin=subprocess.DEVNULL)


def post(url: str, body: Json, **headers: str) -> Any:
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})
    return json.load(urllib.request.urlopen(request, timeout=600))


def megabytes(pid: int, field: str = "VmHWM") -> float:
    return round(int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024, 1)


@contextlib.contextmanager
def running(health_url: str, *command: object, **env: str) -> Iterator["subprocess.Popen[bytes]"]:
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdin=quiet, stdout=quiet, stderr=quiet, env=os.environ | env)
    try:
        deadline = time.monotonic() + 180
        while True:
            try:
                urllib.request.urlopen(health_url, timeout=5)
                break
            except OSError:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)
        yield process
    finally:
        process.terminate()
        process.wait()
