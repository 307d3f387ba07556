#!/usr/bin/env python3
"""Checks what an agent host passes between an MCP server and a model.

usage: host_cases.py CASES.json... -- HOST_COMMAND...

  host_cases.py cases/host.json -- target/release/agent-host \\
      run --config {config} --base-url {url} --model replay --yes "Do it."

{url} is an OpenAI-compatible endpoint on loopback, and {config} an mcpServers file whose one server
is this script. The endpoint answers the first request that offers tools with `reply`, and every
other with a closing sentence.

A case has `pages`, the server's tools/list results: each but the first is reached with the
`nextCursor` before it, and any other cursor gets the first again. It may have:
  revision     "2026-07-28", for a server without `initialize`
  args         more arguments for the server, as the config spells them
  reply        the deltas of the model's first reply
  result       the result of any tools/call

`expect` keys, all optional:
  offered      tools that the model must be offered, each once
  open_map     a tool and a path of property names; the schema offered there must take any key
  model_sees   strings that must each be in the messages of the next request, once
  model_lacks  strings that must not be
  sent_back    what the assistant's message in the next request must hold, among other things
  server_args  what the server must get for `args`; ${HOME} is the user's home folder
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CASE_SECONDS = 20
CLOSING_REPLY: list[Json] = [{"content": "That is all."}]
LEGACY, MODERN = "2025-06-18", "2026-07-28"
CASE_FILE, ARGS_FILE = "case.json", "args.json"


def server_result(case: Json, method: str, params: Json) -> Json | None:
    """None stands for a method that the server does not have."""
    modern = case.get("revision") == MODERN
    info = {"name": "fixture", "version": "1"}
    complete: Json = {"resultType": "complete"} if modern else {}
    cacheable: Json = {**complete, "ttlMs": 0, "cacheScope": "private"} if modern else {}
    if method == "initialize" and not modern:
        return {"protocolVersion": LEGACY, "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "server/discover" and modern:
        meta = {"io.modelcontextprotocol/serverInfo": info}
        return {**cacheable, "supportedVersions": [MODERN], "capabilities": {"tools": {}}, "_meta": meta}
    if method == "tools/list":
        pages: list[Json] = case["pages"]
        by_cursor = {before["nextCursor"]: page for before, page in itertools.pairwise(pages)}
        return {**cacheable, **by_cursor.get(params.get("cursor"), pages[0])}
    if method == "tools/call":
        return {**complete, **case.get("result", {"content": [{"type": "text", "text": "ok"}]})}
    return complete if method == "ping" else None


def serve(home: Path, args: list[str]) -> None:
    """Be the case's MCP server, on stdio."""
    case = json.loads((home / CASE_FILE).read_text())
    (home / ARGS_FILE).write_text(json.dumps(args))
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and "method" in request:
            result = server_result(case, request["method"], request.get("params") or {})
            reply = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


def stream(deltas: list[Json]) -> str:
    finish = "tool_calls" if any("tool_calls" in delta for delta in deltas) else "stop"
    choices: list[Json] = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": finish})
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "replay"}
    return "".join(f"data: {json.dumps({**head, 'choices': [choice]})}\n\n" for choice in choices) + "data: [DONE]\n\n"


class Endpoint(ThreadingHTTPServer):
    def __init__(self, case: Json) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.case = case
        self.requests: list[Json] = []

    def reply_to(self, request: Json) -> list[Json]:
        if self.requests or request.get("tools"):
            self.requests.append(request)
        reply: list[Json] = self.case.get("reply", CLOSING_REPLY)
        return reply if len(self.requests) == 1 else CLOSING_REPLY


class Handler(BaseHTTPRequestHandler):
    server: Endpoint

    def reply(self, status: int, content_type: str, body: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self) -> None:
        if self.path.endswith("/models"):
            model = {"id": "replay", "object": "model", "created": 1, "owned_by": "replay"}
            self.reply(200, "application/json", json.dumps({"object": "list", "data": [model]}))
        else:
            self.reply(404, "text/plain", "not found")

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/chat/completions"):
            self.reply(200, "text/event-stream", stream(self.server.reply_to(request)))
        else:
            self.reply(404, "text/plain", "not found")

    def log_message(self, *_: Any) -> None:
        pass


def holds(actual: Any, wanted: Any) -> bool:
    """Whether `actual` has all of `wanted`. It may have more keys, and more items between those wanted."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(holds(actual.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        items = iter(actual if isinstance(actual, list) else [])
        return all(any(holds(item, value) for item in items) for value in wanted)
    return bool(actual == wanted)


def takes_any_key(schema: Json) -> bool:
    """Endpoints that turn a schema into a grammar allow only the listed `properties`, unless told otherwise."""
    if "additionalProperties" in schema:
        return schema["additionalProperties"] is not False
    return "patternProperties" in schema or (schema.get("type") == "object" and "properties" not in schema)


def offer_problems(expect: Json, request: Json) -> Iterator[str]:
    functions = [tool["function"] for tool in request["tools"]]
    names = [function["name"] for function in functions]
    for name in expect.get("offered", []):
        if (count := names.count(name)) != 1:
            yield f"{name} is offered {count} times; the tools are {names}"
    if "open_map" in expect:
        name, *path = expect["open_map"]
        schema: Json = next((function["parameters"] for function in functions if function["name"] == name), {})
        for key in path:
            schema = schema.get("items", schema).get("properties", {}).get(key, {})
        if not takes_any_key(schema):
            yield f"{'.'.join(path)} is offered as {json.dumps(schema)}"


def history_problems(expect: Json, messages: list[Json]) -> Iterator[str]:
    text = json.dumps(messages, ensure_ascii=False)
    for needle in expect.get("model_sees", []):
        if (count := text.count(needle)) != 1:
            yield f"the model sees {needle!r} {count} times; the result is {str(messages[-1].get('content'))[:120]!r}"
    for needle in expect.get("model_lacks", []):
        if needle in text:
            yield f"the model sees {needle!r}"
    said = next((message for message in messages if message["role"] == "assistant"), {})
    if not holds(said, expect.get("sent_back", {})):
        yield f"the reply went back as {json.dumps(said)[:240]}"


def problems(case: Json, requests: list[Json], home: Path) -> Iterator[str]:
    expect = case["expect"]
    yield from offer_problems(expect, requests[0])
    if len(requests) > 1:
        yield from history_problems(expect, requests[1]["messages"])
    elif "reply" in case:
        yield "never asked the model again after its call"
    if "server_args" in expect:
        wanted = [arg.replace("${HOME}", str(home)) for arg in expect["server_args"]]
        started = home / ARGS_FILE
        if (args := json.loads(started.read_text()) if started.exists() else None) != wanted:
            yield f"the server got {args}, expected {expect['server_args']}"


def run_case(case: Json, command: list[str]) -> list[str]:
    """Return the reasons the case failed; none if it passed."""
    with tempfile.TemporaryDirectory(prefix="host-case-") as name, Endpoint(case) as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=(0.01,), daemon=True).start()
        home = Path(name).resolve()
        (home / CASE_FILE).write_text(json.dumps(case))
        args = [str(Path(__file__).resolve()), "--serve", str(home), *case.get("args", [])]
        config = home / "mcp.json"
        config.write_text(json.dumps({"mcpServers": {"fixture": {"command": sys.executable, "args": args}}}))
        url = f"http://127.0.0.1:{endpoint.server_port}/v1"
        argv = [part.replace("{url}", url).replace("{config}", str(config)) for part in command]
        try:
            host = subprocess.run(
                argv, cwd=home, env={"PATH": os.environ["PATH"], "HOME": str(home)}, stdin=subprocess.DEVNULL,
                capture_output=True, text=True, timeout=CASE_SECONDS, check=False,
            )  # fmt: skip
        except subprocess.TimeoutExpired:
            return [f"no exit in {CASE_SECONDS} s"]
        finally:
            endpoint.shutdown()
        if host.returncode != 0 or not endpoint.requests:
            return [f"exit {host.returncode} after {len(endpoint.requests)} requests: {host.stderr[-160:]!r}"]
        return list(problems(case, endpoint.requests, home))


def main(argv: list[str]) -> int:
    if argv[:1] == ["--serve"]:
        serve(Path(argv[1]), argv[2:])
        return 0
    if "--" not in argv[1:-1]:
        sys.exit(__doc__)
    split = argv.index("--")
    cases = [case for name in argv[:split] for case in json.loads(Path(name).read_text(encoding="utf-8"))]
    command = [os.path.abspath(part) if os.path.isfile(part) else part for part in argv[split + 1 :]]
    passed = 0
    for case in cases:
        found = run_case(case, command)
        passed += not found
        print(f"FAIL {case['id']}: {'; '.join(found)}" if found else f"ok   {case['id']}", flush=True)
    print(f"{passed} of {len(cases)}")
    return 0 if passed == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
