import contextlib
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from socket import create_connection

import openai
import pytest
from support import (
    BIN,
    CHAT_MODEL,
    EMBEDDING_MODEL,
    HELLO,
    HERE,
    REPOSITORY,
    http,
    put,
    request,
    run,
    sdk,
    tool_call,
    typescript,
    wait_for,
)
from websockets.sync.client import connect


def add_key(name, tier, *flags):
    return run("gateway", "key", "add", name, "--tier", tier, *flags).stdout.strip()


@pytest.fixture
def gateway(serve, config):
    def start(policy, *flags, env=None, **servers):
        path = config(**(servers or {"files": ["fs-server", "."]}))
        return serve("gateway", "--config", path, "--policy", put("policy.toml", policy), *flags, "--listen", env=env)

    return start


@contextlib.contextmanager
def socket(server, key=None):
    """A WebSocket as a function from a request to its reply. What comes unasked is in `.notified`."""
    with connect(
        server.url.replace("http", "ws") + "/ws", additional_headers={"Authorization": f"Bearer {key}"} if key else {}
    ) as stream:

        def ask(message):
            stream.send(json.dumps(message, indent=1))
            while "id" not in (reply := json.loads(stream.recv(30))):
                ask.notified.append(reply["method"])
            return reply

        ask.notified, ask.stream = [], stream
        yield ask


def chat(server, key, **more):
    body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], **more}
    return http(server.url + "/v1/chat/completions", body, Authorization=f"Bearer {key}")


def test_everything_passes_through_on_every_transport(gateway, config):
    server = gateway(
        "tiers.all.tools = ['*']", "--anonymous-tier", "all", f=["fixture"], dead=["false"], slow=["sleep", "600"]
    )
    asked = {
        "toolCalls": [{"name": "test_tool_with_progress"}, {"name": "test_trigger_tool_change"}],
        "awaitTool": "extra0",
    }
    for url in (server.url + "/mcp", server.url + "/sse", server.url.replace("http", "ws") + "/ws"):
        out = run("driver", url, env={"MCP_CONFORMANCE_CONTEXT": json.dumps(asked)}).stdout
        assert all(
            seen in out for seen in ("progress 100", "test://static-binary: true", "test_simple_prompt: true")
        ), out
        assert "echo" in typescript("echo", {}, url)["tools"]
        asked["awaitTool"] = f"extra{int(asked['awaitTool'][5:]) + 1}"
    with socket(server) as ask:
        ask(request("initialize", HELLO))
        sleeping = lambda: ask(tool_call("sleeping"))["result"]["content"][0]["text"]
        ask.stream.send(json.dumps(tool_call("sleep", "s", ms=10**7)))
        wait_for(lambda: sleeping() == "1")
        ask.stream.send(
            json.dumps({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "s"}})
        )
        wait_for(lambda: sleeping() == "0")
    with sdk("gateway", "--config", config(files=["fs-server", "."]), "--stdio", "--tier", "read-only") as call:
        assert "grep_files" in call.tools and "write_file" not in call.tools


def test_keys_tiers_and_a_reloaded_policy(gateway, home):
    policy = "[tiers.reader]\ntools = ['a__read_*', 'list_directory']\nrequests = 1000\n"
    server = gateway(policy, a=["fs-server", "."], b=["fs-server", "."])
    for route in ("/mcp", "/sse", "/ws", "/v1/models"):
        assert http(server.url + route)[0] == http(server.url + route, Authorization="Bearer guess")[0] == 401
    key = add_key("k", "reader")
    expired = add_key("old", "reader", "--expires", "2020-01-01")
    assert "reader" in run("gateway", "key", "add", "x", "--tier", "unknown", code=1).stderr
    stray = add_key("x", "unknown", "--policy", put("other.toml", "[tiers.unknown]"))
    assert [http(server.url + "/v1/models", Authorization=f"Bearer {each}")[0] for each in (key, expired, stray)] == [
        200,
        401,
        403,
    ]
    uri = put("f.txt", "SECRET-ARGUMENT").as_uri()
    with socket(server, key) as ask:
        ask(request("initialize", HELLO))
        ask.stream.send('{"jsonrpc": "2.0", "method": "notifications/initialized"}')
        names = lambda: {tool["name"] for tool in ask(request("tools/list"))["result"]["tools"]}
        assert names() == {
            "a__read_text_file",
            "a__read_media_file",
            "a__read_multiple_files",
            "a__list_directory",
            "b__list_directory",
        }
        assert (
            "SECRET" in str(ask(tool_call("a__read_text_file", path="f.txt")))
            and ask(request("resources/list"))["result"]["resources"] == []
        )
        for message in [
            *(
                tool_call(name, path="f.txt")
                for name in ("b__read_text_file", "read_text_file", "b__read_file", "a__delete_path")
            ),
            request("resources/read", {"uri": uri}),
            request("mcp.fs.delete", ["f.txt"]),
        ]:
            assert ask(message)["error"]["data"]["status"] == 403
        put("policy.toml", "[tiers.reader\n")
        assert len(names()) == 5 and "keeping the old rules" in server.log.read_text()
        put("policy.toml", "[tiers.reader]\ntools = ['b__grep_files']\nrequests = 2")
        wait_for(lambda: names() == {"b__grep_files"} and "notifications/tools/list_changed" in ask.notified)
        first, second = (ask(tool_call("b__grep_files", path=".", pattern="SECRET-ARGUMENT")) for _ in "12")
        assert (
            "result" in first
            and second["error"]["data"]["status"] == 429
            and second["error"]["data"]["retry_after"] > 0
        )
        run("gateway", "key", "revoke", "k")
        assert ask(request("tools/list"))["error"]["data"]["status"] == 401
    stored = "".join(path.read_text(errors="ignore") for path in (home / ".local/share/gateway").iterdir())
    assert (
        key not in stored
        and "SECRET" not in stored
        and '"user":"k","key":"k","kind":"tool","name":"a__delete_path","outcome":"forbidden"' in stored
    )
    assert 'gateway_requests_total{kind="tool",outcome="rate_limited"} 1' in http(server.url + "/metrics")[2]
    assert "old" in run("gateway", "key", "list").stdout


def test_no_name_poses_as_another_and_damaged_keys_admit_nobody(gateway, home):
    policy = "tiers.t = { tools = ['a__read_*', 'my_files__*'], deny_tools = ['my_files__delete_*'] }"
    files = ["fs-server", "."]
    server, key = gateway(policy, **{"a": files, "a__read_x": files, "my.files": files}), add_key("k", "t")
    with socket(server, key) as ask:
        ask(request("initialize", HELLO))
        names = {tool["name"] for tool in ask(request("tools/list"))["result"]["tools"]}
        assert {"a__read_text_file", "my_files__write_file"} <= names
        assert not [name for name in names if "read_x" in name or "delete" in name]
    keys = home / ".local/share/gateway/keys.json"
    whole = keys.read_text()
    for text, status in [(whole[:-5], 401), (whole, 200)]:
        keys.write_text(text)
        assert http(server.url + "/v1/models", Authorization=f"Bearer {key}")[0] == status


def test_anonymous_callers_are_local_and_sessions_are_private(gateway):
    server = gateway("tiers.all.tools = ['*']", "--anonymous-tier", "all")
    for header, status in [("X_Forwarded_For", 401), ("Host", 401), ("Origin", 403), ("Authorization", 401)]:
        assert http(server.url + "/v1/models", **{header: "other.example"})[0] == status
    with create_connection(("127.0.0.1", server.url.rsplit(":", 1)[1])) as like_nginx:
        like_nginx.sendall(b"GET /v1/models HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert b" 401 " in like_nginx.recv(100)
    session = http(server.url + "/mcp", request("initialize", HELLO))[1]["Mcp-Session-Id"]
    assert (
        http(
            server.url + "/mcp",
            request("tools/list"),
            Mcp_Session_Id=session,
            Authorization=f"Bearer {add_key('k', 'all')}",
        )[0]
        == 404
    )


def test_the_token_quota_holds(gateway, endpoint):
    def spend_all(body):
        usage = {"prompt_tokens": 10, "completion_tokens": body["max_tokens"]}
        return None if body["stream"] else (200, {}, {"choices": [], "usage": usage, "echo": "UPSTREAM-KEY"})

    upstream = endpoint(spend_all)
    policy = f"[models.m]\nbase_url = '{upstream.url}'\napi_key_env = 'K'\n[models.other]\nbase_url = '{upstream.url}'\n[tiers.t]\nmodels = ['m']\ntokens_per_request = 200\ntokens_per_day = 1000"
    server, key = gateway(policy, env={"K": "UPSTREAM-KEY"}), add_key("k", "t")
    assert (
        chat(server, key, model="other")[0]
        == chat(server, key, messages=[{"role": "user", "content": "word " * 500}])[0]
        == 403
    )

    assert chat(server, key, functions=[{"description": "word " * 500}])[0] == 403
    with openai.OpenAI(base_url=server.url + "/v1", api_key=key).chat.completions.create(
        model="m", messages=[{"role": "user", "content": "Hi"}], stream=True
    ) as stream:
        next(stream)
    assert upstream.hung_up.wait(30)
    with socket(server, key) as ask:
        wait_for(lambda: 900 < ask(request("mcp.licence.check"))["result"]["llm_tokens_today_remaining"] < 1000)
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda _: chat(server, key, max_tokens=10**6), range(20)))
    assert 700 < sum(sum(body["usage"].values()) for status, _, body in replies if status == 200) <= 1000
    assert all(int(headers["Retry-After"]) > 0 for status, headers, _ in replies if status != 200)
    assert (
        "UPSTREAM-KEY" in str(upstream.headers)
        and key not in str(upstream.headers)
        and "UPSTREAM-KEY" not in str(replies)
    )
    server.kill()
    assert chat(gateway(policy, env={"K": "x"}), key, messages=[{"role": "user", "content": "word " * 90}])[0] == 429


def test_an_upstreams_pause_is_passed_on(gateway, endpoint):
    upstream = endpoint((429, {"Retry-After": "42"}, {"error": {"message": "slow down"}}))
    server = gateway(f"models.m.base_url = '{upstream.url}'\ntiers.t.models = ['m']")
    status, headers, _ = chat(server, add_key("k", "t"))
    assert (status, headers["Retry-After"]) == (429, "42")


def test_a_real_model_streams_through(gateway, serve):
    upstream = serve("llm-server", "--model", CHAT_MODEL, "--listen").url
    server = gateway(
        f"models.m.base_url = '{upstream}/v1'\ntiers.t = {{ models = ['*'], tokens_per_day = 9999 }}",
        "--anonymous-tier",
        "t",
    )
    ask = {
        "messages": [{"role": "user", "content": "What is the capital of France?"}],
        "temperature": 0,
        "max_tokens": 20,
    }
    stream = openai.OpenAI(base_url=server.url + "/v1", api_key=add_key("k", "t")).chat.completions.create(
        model="m", stream=True, **ask
    )
    assert "Paris" in "".join(chunk.choices[0].delta.content or "" for chunk in stream)
    with socket(server) as legacy:
        reply = legacy(request("mcp.llm.chat", [ask.pop("messages"), ask]))["result"]
        assert "Paris" in reply["choices"][0]["message"]["content"]
        assert (
            legacy(request("mcp.licence.check"))["result"]["llm_tokens_today_remaining"]
            == 9999 - reply["usage"]["total_tokens"]
        )
        assert (
            legacy(request("mcp.llm.chat", [[{"role": "user", "content": "Hi"}], {"stream": True, "max_tokens": 2}]))[
                "result"
            ]["type"]
            == "llm_chunk"
        )


def test_llmbasedos_clients(gateway):
    put("flows/a.yaml", "id: a\nsteps: [{id: s, command: [echo, hi]}]")
    servers = {
        "files": ["fs-server", ".", "--reply-kb", 2],
        "search": ["search-server", ".", "--embedding-model", EMBEDDING_MODEL],
        "mail": ["mail-server", "--accounts", REPOSITORY / "examples/accounts.yaml"],
        "sync": ["sync-server", "."],
        "agent": ["workflow-server", "flows"],
    }
    with socket(
        gateway("tiers.t = { tools = ['*'], deny_tools = ['stop_job'] }", "--anonymous-tier", "t", **servers)
    ) as ask:

        def call(method, *params):
            reply = ask({"jsonrpc": "2.0", "method": f"mcp.{method}", "params": params, "id": "123"})
            assert reply["id"] == "123" and "result" in reply, reply
            return reply["result"]

        assert len(call("hello")) == 22 and "mcp.sync.stopJob" not in call("hello")
        assert [service["service_name"] for service in call("listCapabilities")] == ["fs", "mail", "sync", "agent"]
        text = "Green tea.\n" * 500
        assert (
            call("fs.write", "d/tea.txt", text)["bytes_written"] == len(text)
            and call("fs.read", "d/tea.txt")["content"] == text
        )
        call("fs.write", "d/b", "aGk=", "base64")
        assert call("fs.read", "d/b", "base64")["content"] == "aGk="
        assert [(entry["name"], entry["type"], entry["size"]) for entry in call("fs.list", "d")] == [
            ("b", "file", 2),
            ("tea.txt", "file", 5500),
        ]
        assert call("fs.embed", "d", True)["files_processed_for_embedding"] == 2 and call("fs.search", "a drink", 1)[0][
            "path"
        ].endswith("tea.txt")
        assert call("mail.listAccounts")[0]["account_id"] == "work"
        assert (
            call("mail.parseIcalendar", "BEGIN:VEVENT\nDTSTART:20270101T090000Z\nEND:VEVENT")[0]["dtstart"]
            == "2027-01-01T09:00:00Z"
        )
        job = call("sync.runJob", {"source": "d", "destination": "e"})["job_id"]
        wait_for(lambda: call("sync.getJobStatus", job)["status_message"] == "completed")
        execution = call("agent.runWorkflow", call("agent.listWorkflows")[0]["workflow_id"], {})["execution_id"]
        wait_for(lambda: call("agent.getWorkflowStatus", execution)["status"] == "completed")
        call("fs.delete", "d", True)
        assert Path("e/b").exists() and not Path("d").exists()
        for method, params, code in [
            ("mcp.nope", [], -32601),
            ("mcp.fs.list", [], -32602),
            ("mcp.fs.list", ["/"], -32000),
        ]:
            assert ask(request(method, params))["error"]["code"] == code


def test_two_replicas_share_limits_through_redis(gateway, foreign, nginx):
    redis = foreign(lambda port: ["redis-server", "--port", port, "--bind", "127.0.0.1", "--save", ""])
    replicas = [
        gateway(
            "tiers.t = { tools = ['*'], requests = 10, window_seconds = 3600 }",
            "--redis",
            f"redis://127.0.0.1:{redis.port}",
        )
        for _ in "12"
    ]
    url, keys = nginx(*replicas).url, [add_key(name, "t") for name in "ab"]
    call = lambda key: http(url + "/mcp", tool_call("list_directory", path="."), Authorization=f"Bearer {key}")[2]
    with ThreadPoolExecutor(8) as pool:
        assert sum("result" in reply for reply in pool.map(call, keys[:1] * 30)) == 10
    assert all('outcome="rate_limited"' in http(replica.url + "/metrics")[2] for replica in replicas)
    replicas[0].kill()
    replicas[0].wait()
    run("redis-cli", "-p", redis.port, "client", "kill", "type", "normal")
    assert all("result" in call(keys[1]) for _ in range(4))
    redis.kill()
    redis.wait()
    assert "Redis" in call(keys[1])["error"]["message"]


def test_format_1_keys_and_counters_open(gateway, home):
    put(home / ".local/share/gateway/keys.json", (HERE / "fixtures/keys-1.json").read_text())
    with sqlite3.connect(home / ".local/share/gateway/counters.sqlite") as database:
        database.executescript((HERE / "fixtures/counters-1.sql").read_text())
    with socket(
        gateway("tiers.t = { requests = 10 }"), "gw_b9caa6c49c654a07b2e0170212219c66347d53048f4f4a6492be0313b583176b"
    ) as ask:
        assert ask(request("mcp.licence.check"))["result"]["requests_remaining"] == 3


def test_the_systemd_units(tmp_path):
    units = [
        put(tmp_path / unit.name, unit.read_text().replace("ExecStart=", f"ExecStart={BIN}/"))
        for unit in (REPOSITORY / "packaging").glob("*.service")
    ]
    assert len(units) == 7 and run(shutil.which("systemd-analyze"), "verify", *units).stderr == ""


def test_questions_meta_and_instructions_pass_through(gateway):
    server = gateway("tiers.all.tools = ['*']", "--anonymous-tier", "all", f=["fixture"], e=["mcp-server-everything"])
    tools = [
        {"name": "test_input_required_result_elicitation"},
        {"name": "trigger-sampling-request", "arguments": {"prompt": "Hi"}},
        {"name": "confirm_delete"},
    ]
    env = {"MCP_CONFORMANCE_CONTEXT": json.dumps({"toolCalls": tools})}
    for url in (server.url + "/mcp", server.url + "/sse"):
        said = dict(line.partition(": ")[::2] for line in run("driver", url, env=env).stdout.splitlines())
        elicited, sampled, task = (said[tool["name"]] for tool in tools)
        assert "accept" in elicited and "sampled" in sampled and "accept" in task
    with socket(server) as ask:
        assert "# e\n" in ask(request("initialize", HELLO))["result"]["instructions"]
        echoed = ask(request("tools/call", {"name": "meta", "_meta": {"example.com/trace": "7"}}))
        assert echoed["result"]["_meta"]["example.com/trace"] == "7"
        assert "breaks on purpose" in ask(tool_call("protocol_error_job"))["error"]["message"]


def test_one_caller_cannot_undo_anothers_change(gateway):
    server = gateway("tiers.all.tools = ['*']")
    with socket(server, add_key("a", "all")) as first, socket(server, add_key("b", "all")) as second:
        first(request("initialize", HELLO)), second(request("initialize", HELLO))
        change = first(tool_call("write_file", path="a.txt", content="x"))["result"]["_meta"]["changeId"]
        for attempt in (
            tool_call("undo_change"),
            request("tools/call", {"name": "undo_change", "arguments": {"id": change}}),
        ):
            assert second(attempt)["result"]["isError"]
        assert change not in str(second(tool_call("list_changes"))) and Path("a.txt").exists()
        first(tool_call("undo_change"))
    assert not Path("a.txt").exists()


def test_replies_that_nobody_reads_are_capped(gateway):
    server = gateway("tiers.all.tools = ['*']", "--anonymous-tier", "all", f=["fixture"])
    session = http(server.url + "/mcp", request("initialize", HELLO))[1]["Mcp-Session-Id"]
    audit = Path.home() / ".local/share/gateway/audit.jsonl"
    clients = []
    for number in range(90):
        body = json.dumps(tool_call("large", number + 2, bytes=4 << 20))
        head = f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nMcp-Session-Id: {session}\r\nContent-Length: {len(body)}\r\n"
        clients.append(create_connection(("127.0.0.1", server.url.rsplit(":", 1)[1])))
        clients[-1].sendall(
            f"{head}Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\r\n{body}".encode()
        )
        wait_for(lambda: audit.exists() and audit.read_text().count("large") == len(clients))
    peak = int(Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]) >> 10
    print(f"{peak} MiB")
    assert peak < 250
    for client in clients:
        client.close()
    with sdk(server.url + "/mcp") as call:
        wait_for(
            lambda: (
                "result" in http(server.url + "/mcp", tool_call("large", 999, bytes=10**6), Mcp_Session_Id=session)[2]
            )
        )
        assert call("greet", name="A") == "Hello, A!"
