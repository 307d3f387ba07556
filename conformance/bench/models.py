"""The agent, and the stores of vectors."""

import json
import os
import random
import re
import statistics
import subprocess
import sysconfig
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import fs_speed
from rig import BIN, EMBEDDING_MODEL, TOOLS, Json, megabytes, output


def library_lines() -> list[str]:
    """Real English and code of any amount: the lines of Python's own library."""
    paths = sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py"))
    lines = (line.strip() for path in paths for line in path.read_text(errors="ignore").splitlines())
    return [line for line in dict.fromkeys(lines) if re.fullmatch(r"[A-Za-z#][A-Za-z ,.']{24,60}", line)]


class OneCall(BaseHTTPRequestHandler):
    """A scripted endpoint: it calls list_directory once, and then answers."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        names = [tool["function"]["name"] for tool in request.get("tools") or []]
        name = next((name for name in names if name.endswith("list_directory")), None)
        function = {"name": name, "arguments": '{"path": "."}'}
        results = [message for message in request["messages"] if message["role"] == "tool"]
        delta: Json = {"role": "assistant", "content": "Listed." if "[FILE]" in json.dumps(results) else "No."}
        if name and not results:
            delta = {
                "role": "assistant",
                "tool_calls": [{"index": 0, "id": "c", "type": "function", "function": function}],
            }
        choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if "tool_calls" in delta else "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_: Any) -> None:
        pass


def agent() -> Json:
    endpoint = ThreadingHTTPServer(("127.0.0.1", 0), OneCall)
    threading.Thread(target=endpoint.serve_forever, daemon=True).start()
    host = f"http://127.0.0.1:{endpoint.server_port}"
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"fs": {"command": f"{BIN}/fs-server", "args": ["."]}}}))
    goose = TOOLS / "node_modules/@aaif/goose-binary-linux-x64/bin/goose"
    env = {
        "GOOSE_PROVIDER": "openai",
        "GOOSE_MODEL": "m",
        "OPENAI_HOST": host,
        "OPENAI_API_KEY": "none",
        "GOOSE_MODE": "auto",
    }
    env |= {"GOOSE_DISABLE_KEYRING": "1", "GOOSE_TELEMETRY_OFF": "1", "GOOSE_DISABLE_SESSION_NAMING": "true"}
    commands = {
        "ours": [f"{BIN}/agent-host", "run", "List it", "--config", "mcp.json", "--base-url", f"{host}/v1", "--yes"],
        "goose": [str(goose), "run", "--no-profile", "--with-extension", f"{BIN}/fs-server .", "-t", "List it"],
    }

    def once(command: list[str], watches: bool) -> float:
        start, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(
            command, env=os.environ | env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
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


def vectors() -> Json:
    words = [line.split() for line in library_lines()]
    phrases = sorted({" ".join(line[start : start + 3]) for line in words for start in range(0, len(line) - 2, 2)})
    Path("texts").write_text("\n".join(random.Random(1).sample(phrases, 100_200)))
    report: Json = json.loads(output(BIN / "vector-search", EMBEDDING_MODEL, "texts"))
    return report


def search() -> Json:
    lines = library_lines()
    Path("notes").mkdir()
    for number in range(200):
        Path(f"notes/{number}.txt").write_text("\n".join(lines[number * 60 :][:60]))
    server = fs_speed.Server([f"{BIN}/search-server", "notes", "--embedding-model", str(EMBEDDING_MODEL)])
    start = time.perf_counter()
    chunks = json.loads(server.call("index_folder", path="."))["result"]["structuredContent"]["chunks"]
    seconds, size = time.perf_counter() - start, sum(path.stat().st_size for path in Path("notes").iterdir())
    query = fs_speed.median_ms(50, lambda: server.call("semantic_search", query="close an idle connection"), "preview")
    again = fs_speed.median_ms(3, lambda: server.call("index_folder", path="."), "unchanged")
    server.close()
    rates = {"passages_per_s": round(chunks / seconds), "kb_per_s": round(size / seconds / 1000)}
    return {"passages": chunks, **rates, "query_ms": query, "unchanged_ms": again}
