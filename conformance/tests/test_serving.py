"""mcp-core as a server: the wire, the limits, and other people's clients."""

import json
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import HELLO, REPOSITORY, http, put, request, run, sdk, tool_call, typescript, wait_for
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

SMALL = {"FIXTURE_LIMITS": "small"}


@pytest.fixture
def wire(spawn):
    def start(version="2025-06-18", env=SMALL):
        process = spawn("fixture", env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=False)

        def send(message, replies=1):
            process.stdin.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline()) if replies else None

        opening = (
            b"\xef\xbb\xbf\r\n\n" + json.dumps(request("initialize", HELLO | {"protocolVersion": version})).encode()
        )
        assert send(opening)["result"]["protocolVersion"] == version
        return send

    return start


def text(reply):
    return reply["result"]["content"][0]["text"]


def test_every_malformed_message_gets_its_error_and_the_server_lives(wire):
    send, head = wire(), b'{"jsonrpc":"2.0","method":"tools/call","params":'
    for message, code, id in [
        (b"{not json", -32700, None),
        (b'"\xff\xfe"', -32700, None),
        (head + b'{"name":"\\ud800"},"id":3}', -32700, 3),
        (head + b'{"a":' * 200 + b"1" + b"}" * 200 + b',"id":4}', -32600, 4),
        (head + b'{"name":"' + b"x" * 50_000 + b'"},"id":"last"}', -32600, "last"),
        ({"id": 5, "method": "ping"}, -32600, 5),
        (head + b'7,"id":6}', -32600, 6),
        (request("tools/call", {"name": 1}, 7), -32602, 7),
        (request("no/such", id=8), -32601, 8),
        (tool_call("panic", 9), -32603, 9),
        ([request("ping")], -32600, None),
    ]:
        reply = send(message)
        assert (reply["error"]["code"], reply["id"]) == (code, id), reply
    assert send(request("ping"))["result"] == {}


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
def test_each_handshake_revision(wire, version):
    assert "simple" in text(wire(version)(tool_call("test_simple_text")))


def test_batches_under_their_revision(wire, serve):
    batch = [
        request("ping", id=1),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        5,
        request("tools/list", id=2),
    ]
    over_http = http(serve("fs-server", ".", "--http").url + "/mcp", batch, MCP_Protocol_Version="2025-03-26")[2]
    for replies in (wire("2025-03-26")(batch), over_http):
        assert {reply["id"]: "result" in reply for reply in replies} == {1: True, 2: True, None: False}


def test_arguments_are_checked_and_loose_ones_tolerated(wire):
    send = wire()
    assert json.loads(text(send(tool_call("echo", count="5", tags='["a"]')))) == {"count": 5, "tags": ["a"]}
    assert json.loads(text(send(tool_call("echo", count=None)))) == {}
    for arguments, field in [({"count": 11}, "count"), ({"cuont": 1}, "cuont"), ({"tags": [[]]}, "tags")]:
        reply = send(tool_call("echo", **arguments))
        assert reply["result"]["isError"] and field in text(reply)


def test_cancellation_deadline_and_the_limit_on_calls(wire):
    send = wire()
    send(tool_call("sleep", "s", ms=10**7), replies=0)
    wait_for(lambda: text(send(tool_call("sleeping"))) == "1")
    send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "s"}}, replies=0)
    wait_for(lambda: text(send(tool_call("sleeping"))) == "0")
    assert "deadline" in send(tool_call("sleep", ms=10**7))["error"]["message"]
    for id in range(10, 14):
        send(tool_call("sleep", id, ms=10**7), replies=0)
    assert "busy" in send(tool_call("sleep", 14, ms=10**7))["error"]["message"]


def test_sessions_are_limited(serve):
    url = serve("fixture", env=SMALL).url + "/mcp"
    assert [http(url, request("initialize", HELLO))[0] for _ in range(4)] == [200, 200, 200, 503]


def test_refusals_over_http_carry_the_id(serve):
    url = serve("fixture").url + "/mcp"
    session = {"Mcp_Session_Id": http(url, request("initialize", HELLO), Accept="*/*")[1]["Mcp-Session-Id"]}
    http(url, {"jsonrpc": "2.0", "method": "notifications/initialized"}, **session)
    status, _, reply = http(url, request("ping", id=7), Mcp_Session_Id="unknown")
    assert (status, reply["id"]) == (404, 7)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(http, url, tool_call("sleep", 8, ms=2000), **session)
        wait_for(lambda: re.search("""text["']: ?["']1""", str(http(url, tool_call("sleeping", 9), **session)[2])))
        status, _, reply = http(url, request("ping", id=8), **session)
        assert (status, reply["id"]) == (400, 8) and "slept" in str(slow.result()[2])


def test_a_session_replays_its_latest_replies_and_keeps_a_slow_one(serve):
    url = serve("fixture").url + "/mcp"
    session = {"Mcp_Session_Id": http(url, request("initialize", HELLO))[1]["Mcp-Session-Id"]}
    http(url, {"jsonrpc": "2.0", "method": "notifications/initialized"}, **session)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(http, url, tool_call("sleep", "slow", ms=3000), **session)
        events = [re.search(r"id: (\S+)", http(url, request("ping", id=n), **session)[2])[1] for n in range(60)]
        assert "slept" in str(slow.result()[2])
    assert '"id":59' in http(url, Last_Event_ID=events[59], **session)[2]
    assert '"id":0' not in str(http(url, Last_Event_ID=events[0], **session)[2])


def test_an_answer_behind_a_flood_of_requests_still_arrives(spawn):
    server = spawn("fixture", env=SMALL, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(*messages):
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)

    send(request("initialize", HELLO | {"capabilities": {"elicitation": {}}}))
    server.stdout.readline()
    send(tool_call("test_elicitation", "asks", message="Hi"))
    question = json.loads(server.stdout.readline())
    send(*(tool_call("sleep", id, ms=10**7) for id in range(300)))
    send({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}})
    reply = next(reply for reply in map(json.loads, server.stdout) if reply["id"] == "asks")
    assert "decline" in text(reply).lower()


def test_origin_host_and_token_on_every_route(serve):
    open_url = serve("fs-server", ".", "--http").url
    keyed = serve("fs-server", ".", "--http", env={"MCP_BEARER_TOKEN": "s3cret"})
    for route in ("/mcp", "/sse", "/ws"):
        assert http(open_url + route, Origin="http://other.example")[0] == 403
        assert http(open_url + route, Host="other.example")[0] == 403
        assert http(keyed.url + route, Authorization="Bearer wrong")[0] == 401
    with pytest.raises(InvalidStatus):
        connect(open_url.replace("http", "ws") + "/ws", origin="http://other.example")
    assert http(keyed.url + "/mcp", request("tools/list"), Authorization="Bearer s3cret")[0] == 200
    assert http(keyed.url + "/healthz")[0] == 200 and "s3cret" not in keyed.log.read_text()
    assert "token" in run("fs-server", ".", "--http", "0.0.0.0:0", code=1).stderr.lower()


def test_a_disconnect_cancels_and_sigterm_drains(serve, spawn):
    server = serve("fixture")
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}

    def call(name, **arguments):
        message = request("tools/call", {"name": name, "arguments": arguments, "_meta": meta})
        return text(
            http(
                server.url + "/mcp", message, MCP_Protocol_Version="2026-07-28", Mcp_Method="tools/call", Mcp_Name=name
            )[2]
        )

    client = spawn(
        "agent-host",
        "call",
        "sleep",
        '{"ms": 1000000}',
        "--config",
        put("c.json", json.dumps({"mcpServers": {"f": {"url": server.url + "/mcp"}}})),
    )
    wait_for(lambda: call("sleeping") == "1")
    client.kill()
    wait_for(lambda: call("sleeping") == "0")
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(call, "sleep", ms=1500)
        wait_for(lambda: call("sleeping") == "1")
        server.send_signal(signal.SIGTERM)
        assert slow.result().startswith("slept") and server.wait() == 0


def test_the_official_clients_use_every_transport(serve):
    put("a.txt", "alpha")
    url = serve("fs-server", ".", "--http").url
    for target in (["fs-server", "."], [url + "/mcp"], [url + "/sse"], [url.replace("http", "ws") + "/ws"]):
        seen = typescript("read_text_file", {"path": "a.txt"}, *target)
        assert len(seen["tools"]) == 29 and seen["result"]["content"][0]["text"] == "alpha"
        if not target[0].startswith("ws"):
            with sdk(*target) as call:
                assert len(call.tools) == 29 and call("read_text_file", path="a.txt") == "alpha"
    # A schema of `true` would make this client refuse the whole list.
    assert "echo" in typescript("echo", {"any": "x"}, "fixture")["tools"]


def test_two_replicas_serve_one_client_and_one_may_die(serve, nginx):
    put("a.txt", "alpha")
    replicas = [serve("fs-server", ".", "--http") for _ in range(2)]
    with sdk(nginx(*replicas).url + "/mcp") as call:
        for round in range(12):
            if round == 6:
                replicas[0].kill()
                replicas[0].wait()
            assert call("read_text_file", path="a.txt") == "alpha"


def test_the_examples(serve):
    assert typescript("add", {"a": 2, "b": 3}, "adder")["result"]["content"][0]["text"] == "5"
    assert "grep_files (from files)" in run("list-tools", REPOSITORY / "examples/files.json").stdout
    url = serve("mounted").url
    with sdk(url + "/files/mcp") as call:
        assert "read_text_file" in call.tools and http(url)[2] == "my app"
