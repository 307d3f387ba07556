import asyncio
import contextlib
import json
import os
import subprocess
import threading
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import mcp

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent
BIN = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target")) / "debug"
TOOLS = Path(os.environ["TEST_TOOLS"])
CHAT_MODEL = TOOLS / "models/smollm2-135m-instruct-q8_0.gguf"
TOOL_MODEL = TOOLS / "models/granite-4.0-350m-q8_0.gguf"
SEEING_MODEL = TOOLS / "models/smolvlm-256m-instruct-q8_0.gguf"
PROJECTOR = TOOLS / "models/smolvlm-256m-projector-f16.gguf"
EMBEDDING_MODEL = TOOLS / "models/all-minilm-l6-v2-f16.gguf"
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition was never met"
        time.sleep(0.02)
    return value


def run(*command, code=0, input="", env=None):
    done = subprocess.run(
        list(map(str, command)), input=input, capture_output=True, text=True, env=os.environ | (env or {})
    )
    assert code is None or done.returncode == code, done.stdout + done.stderr
    return done


def put(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name).resolve()


def convert(kind, *names, folder="."):
    """Has LibreOffice open files, and save them as another kind."""
    run("soffice", "--headless", "--convert-to", kind, "--outdir", folder, *names)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def events(*arguments, **options):
    """The events of one `agent-host --json` run by type, with the one `done` that must end them."""
    done = run("agent-host", *arguments, "--json", **options)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["type"] for line in lines].index("done") == len(lines) - 1
    kinds = ("text", "reasoning", "retract", "tool_call", "tool_result", "error", "plan", "invalid_call", "notice")
    kinds += ("file_plan",)
    return (
        {kind: [line for line in lines if line["type"] == kind] for kind in kinds} | lines[-1] | {"stderr": done.stderr}
    )


def http(url, body=None, **headers):
    """The status, the headers and the body, which is parsed if it is JSON or one event."""
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"} | {
        name.replace("_", "-"): value for name, value in headers.items()
    }
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, data, headers))
    except urllib.error.HTTPError as error:
        response = error
    text = response.read().decode()
    with contextlib.suppress(ValueError):
        text = json.loads(text.strip().removeprefix("data:"))
    return response.status, response.headers, text


def request(method, params=None, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}}


def tool_call(name, id=1, **arguments):
    return request("tools/call", {"name": name, "arguments": arguments}, id)


def typescript(tool, arguments, *target):
    command = ["node", HERE / "sdk-client.cjs", tool, json.dumps(arguments), *target]
    return json.loads(run(*command, env={"NODE_PATH": str(TOOLS / "node_modules")}).stdout)


@contextlib.contextmanager
def sdk(*target, env=None):
    """The official Python client, as a function from a tool and its arguments to the result."""
    from anyio.from_thread import start_blocking_portal
    from mcp.client.sse import sse_client
    from mcp.client.stdio import stdio_client

    command, *arguments = map(str, target)
    if command.startswith("http"):
        transport = sse_client(command) if command.endswith("/sse") else command
    else:
        transport = stdio_client(
            mcp.StdioServerParameters(command=command, args=arguments, env=os.environ | (env or {}))
        )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(mcp.Client(transport)) as client:

        def call(tool, /, fails=None, progress=None, **arguments):
            async def report(*step):
                progress.append(step)

            options = {} if progress is None else {"progress_callback": report}
            result = portal.call(lambda: asyncio.wait_for(client.call_tool(tool, arguments, **options), 120))
            text = "\n".join(getattr(block, "text", "") for block in result.content)
            assert bool(result.is_error) == bool(fails) and (fails or "") in text, text
            with contextlib.suppress(ValueError):
                return json.loads(text)
            return text

        call.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}
        yield call


def calls(*pairs):
    """A reply in which the model makes these calls."""
    return "".join(f"<tool_call>{json.dumps({'name': name, 'arguments': args})}</tool_call>" for name, args in pairs)


class Endpoint(ThreadingHTTPServer):
    """A scripted OpenAI endpoint, for testing what stands around a model.

    A reply is the model's text, `(status, headers, body)`, `None` to stall after one word, or a function
    of the request that gives one of those. The last reply repeats. `pages` has what a GET gives.
    """

    def __init__(self, replies):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.requests, self.headers, self.hung_up = list(replies), [], [], threading.Event()
        self.url, self.prompt_tokens, self.pages = f"http://127.0.0.1:{self.server_port}/v1", None, {}
        self.flags = ["--base-url", self.url, "--model", "scripted"]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path in self.server.pages else 404)
        self.end_headers()
        self.wfile.write(json.dumps(self.server.pages.get(self.path, {})).encode())

    def do_POST(self):
        server, raw = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(raw)
        server.requests.append(body)
        server.headers.append(dict(self.headers, path=self.path))
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        reply = reply(body) if callable(reply) else reply
        usage = {"prompt_tokens": server.prompt_tokens or len(raw) // 4, "completion_tokens": 7}
        if isinstance(reply, str) and not body.get("stream"):
            reply = (200, {}, {"choices": [{"message": {"content": reply}, "finish_reason": "stop"}], "usage": usage})
        status, headers, content = (
            reply if isinstance(reply, tuple) else (200, {"Content-Type": "text/event-stream"}, None)
        )
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        if isinstance(reply, tuple):
            return self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())
        chunks = [{"choices": [{"index": 0, "delta": {"content": "Well" if reply is None else reply}}]}]
        if reply is not None:
            chunks += [
                {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
                {"choices": [], "usage": usage},
            ]
        self.wfile.write("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode())
        if reply is None:
            with contextlib.suppress(OSError):
                self.rfile.read(1)
            return server.hung_up.set()
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass
