"""What the gateway adds to a call, beside a direct connection and, if its `uvicorn` is named, ContextForge.

Set CONTEXTFORGE to the virtual environment in which `mcp-contextforge-gateway` is installed.
"""

import asyncio
import contextlib
import http.client
import json
import os
import resource
import secrets
import statistics
from pathlib import Path

import fs_speed
from rig import BIN, Json, free_port, megabytes, output, post, running
from websockets.asyncio.client import connect

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def message(method: str, params: Json) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def call_ms(port: int, key: str = "", tool: str = "echo", route: str = "/mcp", runs: int = 2000) -> float | None:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers |= {"Authorization": f"Bearer {key}", "MCP-Protocol-Version": "2025-06-18"}

    def send(method: str, params: Json) -> str:
        connection.request("POST", route, message(method, params).encode(), headers)
        response = connection.getresponse()
        headers.update({name: value for name, value in response.getheaders() if name.lower() == "mcp-session-id"})
        return response.read().decode()

    send("initialize", HELLO)
    return fs_speed.median_ms(
        runs, lambda: send("tools/call", {"name": tool, "arguments": {"text": "quince"}}), "quince"
    )


def median_round(rounds: tuple[float | None, ...]) -> float | None:
    """None if any round got a wrong answer."""
    times = [time for time in rounds if time is not None]
    return statistics.median(times) if len(times) == len(rounds) else None


async def crowd(port: int, key: str, pid: int) -> float:
    async with contextlib.AsyncExitStack() as stack:
        for _ in range(1000):
            opening = connect(f"ws://127.0.0.1:{port}/ws", additional_headers={"Authorization": f"Bearer {key}"})
            socket = await stack.enter_async_context(opening)
            for request in (message("initialize", HELLO), message("tools/list", {})):
                await socket.send(request)
                assert "result" in json.loads(await socket.recv())
        return megabytes(pid, "VmRSS")


def contextforge(folder: Path, upstream: int) -> float | None:
    port, secret = free_port(), secrets.token_urlsafe(48)
    env = {
        "JWT_SECRET_KEY": secret,
        "AUTH_ENCRYPTION_SECRET": secrets.token_urlsafe(48),
        "SSRF_ALLOW_LOCALHOST": "true",
    }
    env |= {
        name: f"Aa1!{secrets.token_urlsafe(24)}"
        for name in ("PLATFORM_ADMIN_PASSWORD", "BASIC_AUTH_PASSWORD", "DEFAULT_USER_PASSWORD")
    }
    env |= {"LOG_LEVEL": "ERROR", "RATE_LIMITING_ENABLED": "false"}
    with running(
        f"http://127.0.0.1:{port}/health", folder / "bin/uvicorn", "mcpgateway.main:app", "--port", port, **env
    ):
        maker = [
            folder / "bin/python",
            "-m",
            "mcpgateway.utils.create_jwt_token",
            "-u",
            "admin@example.com",
            "--admin",
            "-s",
            secret,
        ]
        token = output("env", *(f"{name}={value}" for name, value in env.items()), *maker).split()[-1]
        server = {"name": "s", "url": f"http://127.0.0.1:{upstream}/mcp", "transport": "STREAMABLEHTTP"}
        post(f"http://127.0.0.1:{port}/gateways", server, Authorization=f"Bearer {token}")
        return call_ms(port, token, "s-echo", "/mcp/", 50)


def gateway() -> Json:
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    direct, port, echo = free_port(), free_port(), [f"{BIN}/call-rate", "serve", "ours"]
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"s": {"command": echo[0], "args": echo[1:]}}}))
    Path("policy.toml").write_text("tiers.t = { tools = ['*'], requests = 1000000 }")
    key = output(BIN / "gateway", "key", "add", "k", "--tier", "t").strip()
    flags = ["--config", "mcp.json", "--policy", "policy.toml", "--listen", f"127.0.0.1:{port}"]
    with (
        running(f"http://127.0.0.1:{direct}/healthz", *echo, f"127.0.0.1:{direct}"),
        running(f"http://127.0.0.1:{port}/healthz", BIN / "gateway", *flags) as process,
    ):
        # They take turns, so that both meet the same moods of the machine.
        straight, relayed = zip(*[(call_ms(direct), call_ms(port, key)) for _ in range(7)], strict=True)
        report = {"direct_ms": median_round(straight), "gateway_ms": median_round(relayed)}
        report["mb_at_1000_connections"] = asyncio.run(crowd(port, key, process.pid))
        if "CONTEXTFORGE" in os.environ:
            report["contextforge_ms"] = contextforge(Path(os.environ["CONTEXTFORGE"]), direct)
        return report
