"""mcp-core as a client, through agent-host's model-free commands."""

import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import HERE, calls, events, is_running, put, run, wait_for

ODD = [sys.executable, HERE / "odd_server.py"]
COMMAND, SCRIPT = json.dumps(sys.executable), json.dumps(str(ODD[1]))


def state(*flags, env=None):
    return json.loads(run("agent-host", "call", "state", *flags, env=env).stdout.splitlines()[0])


def names(*flags):
    return {tool["name"] for tool in json.loads(run("agent-host", "tools", "--json", *flags).stdout)}


def test_the_official_servers(config, foreign):
    web = {
        kind: foreign(lambda port, kind=kind: ["mcp-server-everything", kind], lambda port: {"PORT": str(port)})
        for kind in ("sse", "streamableHttp")
    }
    path = config(
        official=["mcp-server-filesystem", "."],
        ours=["fs-server", "."],
        a=["mcp-server-everything"],
        b={"url": web["sse"].url + "/sse"},
        c={"url": web["streamableHttp"].url + "/mcp"},
    )
    assert {"official__read_text_file", "ours__read_text_file", "grep_files", "read_file"} <= names("--config", path)
    for server in "abc":
        assert "Echo: hi" in run("agent-host", "call", f"{server}__echo", '{"message": "hi"}', "--config", path).stdout


def test_a_restarted_official_server_gets_a_new_session(config, foreign, endpoint):
    command = lambda port: ["mcp-server-everything", "streamableHttp"]
    first = foreign(command, lambda port: {"PORT": str(port)})
    echo = calls(("echo", {"message": "hi"}))

    def restart(request):
        first.kill()
        first.wait()
        foreign(command, lambda port: {"PORT": str(port)}, port=first.port)
        return echo

    model = endpoint(echo, restart, "Done.")
    seen = events("run", "x", "--yes", "--config", config(s={"url": first.url + "/mcp"}), *model.flags)
    assert ["Echo: hi" in result["text"] for result in seen["tool_result"]] == [True, True], seen


def test_a_key_in_a_url_stays_out_of_errors(config):
    class Quotes(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_error(500, explain=f"Cannot serve {self.path}")

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Quotes) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        path = config(s={"url": f"http://127.0.0.1:{server.server_port}/k3y-in-path/mcp?token=k3y-in-query"})
        report = run("agent-host", "doctor", "--config", path, code=1)
        server.shutdown()
    assert "500" in report.stdout and "k3y" not in report.stdout + report.stderr


def test_a_local_server_can_be_distrusted(config, endpoint):
    path = config(files={"command": "fs-server", "args": ["."], "trust": False})
    seen = events(
        "run", "x", "--config", path, *endpoint(calls(("list_directory", {"path": "."})), "No.").flags, code=3
    )
    assert "approval" in seen["tool_result"][0]["text"]


def test_a_python_sdk_server(config):
    source = "from mcp.server.mcpserver import MCPServer\ns = MCPServer('p')\n@s.tool()\ndef twice(n: int) -> int:\n    return 2 * n\ns.run()\n"
    path = config(python=[sys.executable, put("server.py", source)])
    assert run("agent-host", "call", "twice", '{"n": 21}', "--config", path).stdout == "42\n"


@pytest.mark.parametrize("route", ["/mcp", "/sse", "/ws"])
def test_two_way_features_on_each_transport(serve, route):
    url = serve("fixture").url.replace("http", "ws" if route == "/ws" else "http") + route
    # /sse is of the old era, where a server asks by a request of its own.
    inputs = (
        ["test_sampling", "test_elicitation"] if route == "/sse" else ["test_input_required_result_multiple_inputs"]
    )
    asked = ["test_tool_with_progress", *inputs, "test_trigger_tool_change"]
    words = {"test_sampling": {"prompt": "Hi"}, "test_elicitation": {"message": "Hi"}}
    context = {"toolCalls": [{"name": name, "arguments": words.get(name, {})} for name in asked], "awaitTool": "extra0"}
    out = run("driver", url, env={"MCP_CONFORMANCE_CONTEXT": json.dumps(context)}).stdout
    for seen in ("progress 50", "sampled", "accept", "test://static-binary: true", "test_simple_prompt: true"):
        assert seen in out, out


@pytest.mark.parametrize("answers", [True, False])
def test_a_call_waits_a_moment_for_the_sessions_stream(config, answers):
    listening, over = threading.Event(), threading.Event()

    class Slow(BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(0.1)
            listening.set()
            if answers:
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
            over.wait()

        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            info = {"name": "slow", "version": "1"}
            result = {
                "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info},
                "tools/list": {"tools": [{"name": "state", "inputSchema": {"type": "object"}}]},
                "tools/call": {"content": [{"type": "text", "text": json.dumps(listening.is_set())}]},
            }.get(message["method"])
            self.send_response(200 if result else 400 if "id" in message else 202)
            self.send_header("Content-Type", "application/json")
            self.send_header("Mcp-Session-Id", "one")
            self.end_headers()
            if result:
                self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            assert state("--config", config(slow={"url": f"http://127.0.0.1:{server.server_port}/mcp"})) is True
        finally:
            over.set()
            server.shutdown()


@pytest.mark.parametrize("fault", ["dies-on-probe", "ignores-probe", "chatty", "sloppy-greeting", "logs-input"])
def test_odd_servers_work(config, fault):
    path = config(odd=[*ODD, fault])
    assert names("--config", path) == {"bare", "state", "crash", "hang"}
    assert state("--config", path)["argv"] == [fault]


def test_failures_are_explained_and_the_rest_work(config):
    path = config(
        missing=["no-such-program"],
        broken=["sh", "-c", "echo no licence >&2; exit 3"],
        unset={"command": "x", "env": {"A": "${env:NOT_SET_ANYWHERE}"}},
        mute={"command": "sleep", "args": ["600"], "startup_timeout_sec": 2},
        good=["fs-server", "."],
    )
    listed, report = (
        run("agent-host", "tools", "--config", path),
        run("agent-host", "doctor", "--config", path, code=1).stdout,
    )
    for cause in ("no-such-program", "no licence", "3", "NOT_SET_ANYWHERE", "mute"):
        assert cause in listed.stderr and cause in report
    assert "read_text_file" in listed.stdout and "ok      good: stdio" in report
    error = run("agent-host", "tools", "--config", put("bad.json", '{\n  "mcpServers": {]\n}'), code=1).stderr
    assert "bad.json" in error and "2" in error and "18" in error


def test_a_crashed_server_restarts_and_its_call_is_not_repeated(config, endpoint):
    model = endpoint(calls(("crash", {})), calls(("hang", {})), calls(("state", {})), "Done.")
    seen = events("run", "go", "--yes", "--tool-timeout", 2, "--config", config(odd=ODD), *model.flags)
    crash, hang, after = seen["tool_result"]
    assert "out of cheese" in crash["text"] and "did not reply" in hang["text"] and not after["is_error"]
    assert Path("calls.log").read_text().split() == ["crash", "hang", "state"]


def test_children_get_little_of_the_environment_and_never_outlive_the_host(config, spawn):
    path = config(odd={"command": sys.executable, "args": [str(ODD[1]), "grandchild"], "env": {"GIVEN": 5}})
    seen = state("--config", path, env={"SECRET_KEY": "x", "LANG": "C.UTF-8"})
    assert "SECRET_KEY" not in seen["env"] and (seen["env"]["GIVEN"], seen["env"]["LANG"]) == ("5", "C.UTF-8")
    host = spawn("agent-host", "call", "hang", "--config", path)
    pids = wait_for(lambda: Path("pids").exists() and Path("pids").read_text().split())
    host.kill()
    wait_for(lambda: not any(map(is_running, pids + seen["pids"])))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            ".mcp.json",
            '{"mcpServers": {"s": {"command": CMD, "args": [ARG, "${NOPE:-é}${W}"]}, "off": {"command": "x", "disabled": true}}}',
        ),
        (
            "mcp.json",
            '// VS Code\r\n{"inputs": [], "servers": {"s": {"type": "stdio", "command": CMD, "args": [ARG, "é${env:W}",], "env": {"N": null}},},}',
        ),
        ("settings.json", '{"mcpServers": {"s": {"command": CMD, "args": [ARG, "é${W}"], "excludeTools": ["crash"]}}}'),
        ("zed.json", '{"context_servers": {"s": {"command": {"path": CMD, "args": [ARG, "éw"]}}}}'),
        ("opencode.json", '{"mcp": {"s": {"type": "local", "command": [CMD, ARG, "é{env:W}"], "environment": {}}}}'),
        ("config.toml", '[mcp_servers.s]\r\ncommand = CMD\r\nargs = [ARG, "éw"]\r\nenabled_tools = ["state"]\r\n'),
        ("humanus.toml", '[s]\ntype = "stdio"\ncommand = CMD\nargs = [ARG, "éw"]\n'),
    ],
)
def test_config_dialects(name, text, encoding):
    Path(name).write_bytes(text.replace("CMD", COMMAND).replace("ARG", SCRIPT).encode(encoding))
    assert state("--config", name, env={"W": "w"})["argv"] == ["éw"]
    listed = run("agent-host", "tools", "--config", name, env={"W": "w"})
    assert ("crash" in listed.stdout) != ("Tools" in text or "enabled_tools" in text) and "off" not in listed.stderr


def test_what_a_client_turns_off_outside_the_entry_stays_off():
    entry = {"command": sys.executable, "args": [str(ODD[1])]}
    local = {"type": "local", "command": list(map(str, ODD))}
    pair = {"on": entry, "off": entry}
    for name, document, expected in [
        (
            ".claude.json",
            {"mcpServers": pair, "projects": {str(Path.cwd()): {"disabledMcpServers": ["off"]}}},
            {"crash"},
        ),
        (".gemini/settings.json", {"mcpServers": pair, "mcp": {"allowed": ["on"]}, "excludeTools": ["crash"]}, set()),
        ("opencode.json", {"mcp": {"on": local, "off": local}, "tools": {"off*": False, "on_crash": False}}, set()),
    ]:
        assert names("--config", put(name, json.dumps(document))) == {"bare", "state", "hang"} | expected, name


def test_variables_that_are_the_servers_own_or_in_a_file():
    put(".env", 'KEY="two\nlines $HOME" # note\n')
    arguments = [str(ODD[1]), "${OWN}", "${UNSET:-${ALSO_UNSET:-deep}}"]
    entry = {"command": sys.executable, "args": arguments, "env": {"OWN": "x"}, "envFile": ".env"}
    seen = state("--config", put("mcp.json", json.dumps({"servers": {"s": entry}})))
    assert seen["argv"] == ["${OWN}", "deep"] and seen["env"]["KEY"] == "two\nlines $HOME"


def test_remote_dialects_and_a_clients_own_file(serve, home):
    url = serve("fs-server", ".", "--http", env={"MCP_BEARER_TOKEN": "t0ken"}).url
    headers = {"Authorization": f"Bearer ${{file:{put('token', 't0ken')}}}"}
    for entry in ({"serverUrl": url + "/mcp"}, {"httpUrl": url + "/mcp"}, {"type": "sse", "url": url + "/sse"}):
        assert "grep_files" in names(
            "--config", put("c.json", json.dumps({"mcpServers": {"s": entry | {"headers": headers}}}))
        )
    socket = serve("fixture").url.replace("http", "ws") + "/ws"
    assert "echo" in names(
        "--config", put("one.json", f'{{"name": "os", // one server\n"protocol": "websocket", "url": "{socket}"}}')
    )
    run("fs-server", "install", "cursor", ".")
    assert "grep_files" in names("--from", "cursor")


def test_no_filter_of_tools_is_ignored(config):
    entry = {"command": sys.executable, "args": [str(ODD[1])]}
    assert names("--config", config(a=entry | {"allowedTools": ["state"]})) == {"state"}
    assert names("--config", config(b=entry | {"excludedTools": ["crash", "hang", "bare"]})) == {"state"}
    assert (
        "toolFilter"
        in run("agent-host", "doctor", "--config", config(c=entry | {"toolFilter": {"a": 1}}), code=1).stdout
    )
    later = put("later.json", '{"mcpServers": {"d": {"disabled": true}}}')
    assert names("--config", config(d=entry, e=entry | {"includeTools": ["hang"]}), "--config", later) == {"hang"}


def test_a_command_line_project_folders_and_a_list_of_headers(config, serve):
    line = config(a={"command": f'{sys.executable} "{ODD[1]}" "two words"', "args": ["${CLAUDE_PROJECT_DIR}"]})
    assert state("--config", line)["argv"] == ["two words", str(line.parent)]
    roo = put("app/.roo/mcp.json", config(b=[*ODD, "${workspaceFolder}"]).read_text())
    assert state("--config", roo)["argv"] == [str(roo.parent.parent)]
    url = serve("fs-server", ".", "--http", env={"MCP_BEARER_TOKEN": "t"}).url + "/mcp"
    mcphost = put(
        "m.yml", f"mcpServers:\n  a:\n    type: remote\n    url: {url}\n    headers: ['Authorization: Bearer t']\n"
    )
    assert "grep_files" in names("--config", mcphost)


def test_gooses_extensions(home):
    put(
        home / ".config/goose/config.yaml",
        f"""extensions:
  developer: {{type: builtin, name: developer, enabled: true}}
  off: {{type: stdio, cmd: fs-server, args: ['.'], enabled: false}}
  odd: {{type: stdio, cmd: {COMMAND}, args: [{SCRIPT}], envs: {{A: b}}, enabled: true, available_tools: [state, hang]}}
""",
    )
    put(home / ".config/goose/permission.yaml", "user:\n  never_allow: [odd__hang]\n")
    assert names("--from", "goose") == {"state"} and state("--from", "goose")["env"]["A"] == "b"


def test_completion_subscriptions_and_tasks(serve):
    asked = {
        "subscribe": "test://static-text",
        "complete": {
            "ref": {"type": "ref/prompt", "name": "test_prompt_with_arguments"},
            "argument": {"name": "arg1", "value": "p"},
        },
        "toolCalls": [
            {"name": name} for name in ("touch_resource", "slow_compute", "multi_input", "protocol_error_job")
        ],
    }
    out = run("driver", serve("fixture").url + "/mcp", env={"MCP_CONFORMANCE_CONTEXT": json.dumps(asked)}).stdout
    for expected in ('completion: ["paris"]', "changed: true", "computed", r"\"confirm\":true", "breaks on purpose"):
        assert expected in out, out


def test_a_task_is_cancelled_with_its_call(serve, config):
    flags = ["--config", config(f={"url": serve("fixture").url + "/mcp"})]
    run("agent-host", "call", "slow_compute", '{"seconds": 600}', "--tool-timeout", 1, *flags, code=1)
    wait_for(lambda: run("agent-host", "call", "cancelled_tasks", *flags).stdout.strip() == "1", 10)


def test_a_clients_deny_rules_hold(config):
    entry = {"command": sys.executable, "args": [str(ODD[1])]}
    put(".claude/settings.json", '{"permissions": {"deny": ["Bash(rm:*)", "mcp__a__crash", "mcp__a__b*", "mcp__b"]}}')
    put(".claude/settings.local.json", '{"disabledMcpjsonServers": ["c"]}')
    assert names("--config", put(".mcp.json", config(a=entry, b=entry, c=entry).read_text())) == {"state", "hang"}
    opencode = {"mcp": {"a": {"type": "local", "command": list(map(str, ODD))}}, "permission": {"a_*a*": "deny"}}
    assert names("--config", put("opencode.json", json.dumps(opencode))) == set()
