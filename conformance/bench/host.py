"""agent-host's own time, with a scripted endpoint."""

import json
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path
from typing import Any

import fs_speed
from goose import environment
from rig import BIN, GOOSE, Json, megabytes, output

COMMANDS = 12


def scripted(reply: Callable[[Json], Json]) -> str:
    """The address of an endpoint that answers each request with the message that `reply` makes of it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            delta = {"role": "assistant", **reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))}
            choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if "tool_calls" in delta else "stop"}
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

        def log_message(self, *_: Any) -> None:
            pass

    endpoint = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    endpoint.socket.listen(128)
    threading.Thread(target=endpoint.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{endpoint.server_port}"


def call(name: str, **arguments: object) -> Json:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": "c", "type": "function", "function": function}]}


def list_once(request: Json) -> Json:
    names = [tool["function"]["name"] for tool in request.get("tools") or []]
    name = next((name for name in names if name.endswith("list_directory")), None)
    results = [message for message in request["messages"] if message["role"] == "tool"]
    if name and not results:
        return call(name, path=".")
    return {"content": "Listed." if "[FILE]" in json.dumps(results) else "No."}


def agent() -> Json:
    host = scripted(list_once)
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"fs": {"command": f"{BIN}/fs-server", "args": ["."]}}}))
    commands = {
        "ours": [f"{BIN}/agent-host", "run", "List it", "--config", "mcp.json", "--base-url", f"{host}/v1", "--yes"],
        "goose": [str(GOOSE), "run", "--no-profile", "--with-extension", f"{BIN}/fs-server .", "-t", "List it"],
    }

    def once(command: list[str], watches: bool) -> float:
        start, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(
            command, env=environment(host), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )
        while watches and process.poll() is None:
            try:
                peak = megabytes(process.pid)
            except (OSError, IndexError):
                break
        assert "Listed." in process.communicate()[0]
        return peak if watches else round((time.perf_counter() - start) * 1000, 1)

    return {
        name: {"ms": statistics.median(once(command, False) for _ in range(9)), "peak_mb": once(command, True)}
        for name, command in commands.items()
    }


def command_times(folder: Path) -> list[float]:
    """The milliseconds from asking for each command, which writes one file, until its result comes back."""
    asked: list[float] = []

    def reply(_: Json) -> Json:
        asked.append(time.perf_counter())
        return call("run_command", command=f"echo {len(asked)} >note") if len(asked) <= COMMANDS else {"content": "."}

    flags = ["--base-url", f"{scripted(reply)}/v1", "--dir", folder, "--allow", "run_command", "--json"]
    done = json.loads(output(BIN / "agent-host", "run", "Go", *flags).splitlines()[-1])
    (folder / "note").unlink()
    if [change["action"] for change in done["changes"]] != ["created"]:
        raise RuntimeError(f"the change was not recorded: {done}")
    return [(end - start) * 1000 for start, end in pairwise(asked[: COMMANDS + 1])]


def commands() -> Json:
    root = fs_speed.make_tree()
    Path("empty").mkdir()
    empty, (first, *later) = command_times(Path("empty")), command_times(root)
    return {
        "empty_folder_ms": round(statistics.median(empty), 1),
        "first_ms": round(first),
        "next_session_ms": round(command_times(root)[0]),
        "later_ms": round(statistics.median(later)),
        "find_ms": fs_speed.median_ms(9, lambda: output("find", root, "-printf", "%s %T@ %p\\n")),
    }
