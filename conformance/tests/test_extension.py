"""The host's extension from end to end: agent-host, the gateway and fs-server, with a scripted model."""

import json
import re
from pathlib import Path

import pytest
from support import calls, events, put, run, sdk

ADD = calls(("append_line", {"path": "list.txt", "line": "jam"}))
ALL = "tools = ['*']"


@pytest.fixture
def behind_gateway(config):
    """A config whose one server is a gateway, with this tier, before these servers."""

    def make(tier=ALL, **servers):
        inner = config(**(servers or {"files": ["fs-server", Path.cwd()]}))
        policy = put("../policy.toml", f"[tiers.only]\n{tier}")
        return config(gateway=["gateway", "--config", inner, "--policy", policy, "--stdio", "--tier", "only"])

    return make


def offered(model):
    return {tool["function"]["name"] for tool in model.requests[0]["tools"]}


def first_prompt(model):
    return model.requests[0]["messages"][-1]["content"]


def test_another_client_gets_the_plain_tools_by_the_flag():
    put("list.txt", "tea")
    with sdk("fs-server", ".", "--tools", "plain") as call:
        assert "edit_file" not in call.tools
        assert call("append_line", path="list.txt", line="jam") == "Done: modified list.txt."
    assert Path("list.txt").read_text() == "tea\njam\n"


def test_the_help_and_undo_work_behind_the_gateway(endpoint, behind_gateway):
    put("list.txt", "tea\n")
    model = endpoint(ADD, "Done.")
    done = run(
        "agent-host",
        *model.flags,
        "--config",
        behind_gateway(),
        "--yes",
        "--passages",
        input="Add jam to the list\n/undo\n",
    )
    assert "<file list.txt>\ntea\n</file>" in first_prompt(model)
    assert "modified list.txt" in done.stderr
    assert Path("list.txt").read_text() == "tea\n"


def test_the_gateway_keeps_two_file_servers_apart(endpoint, behind_gateway):
    put("a/list.txt", "tea\n")
    put("b/list.txt", "soap\n")
    servers = behind_gateway(a=["fs-server", Path("a").resolve()], b=["fs-server", Path("b").resolve()])
    model = endpoint(ADD.replace("append_line", "b__append_line"), "Done.")
    done = run(
        "agent-host", *model.flags, "--config", servers, "--yes", "--passages", input="Add jam to the list\n/undo\n"
    )
    assert "<file list.txt (for the tools b__*)>\nsoap" in first_prompt(model)
    assert "modified list.txt" in done.stderr
    assert [Path(name, "list.txt").read_text() for name in "ab"] == ["tea\n", "soap\n"]


def test_a_server_without_plain_tools_keeps_its_own_behind_the_gateway(endpoint, behind_gateway):
    model = endpoint("Hi.")
    servers = behind_gateway(files=["fs-server", Path.cwd()], python=["python-server"])
    events("run", *model.flags, "--config", servers, "Hi")
    with sdk("python-server") as python:
        assert offered(model) >= {"replace_text", *python.tools}
    assert "edit_file" not in offered(model)


def test_a_tier_that_may_not_read_gets_no_passage(endpoint, behind_gateway):
    put("list.txt", "quince\n")
    model = endpoint("Hi.")
    events(
        "run",
        *model.flags,
        "--config",
        behind_gateway(f"{ALL}\ndeny_tools = ['read_text_file']"),
        "--passages",
        "The list?",
    )
    assert "list.txt" in first_prompt(model)
    assert "quince" not in first_prompt(model)
    assert "read_file" not in offered(model)


def test_a_tier_that_may_not_read_gets_no_effect(spawn, config):
    put("list.txt", "quince\n")
    policy = put("../policy.toml", "[tiers.only]\ntools = ['write_file']")
    words = ["gateway", "--config", config(files=["fs-server", "."]), "--policy", policy, "--stdio", "--tier", "only"]
    gateway = spawn(*words, stdin=-1, stdout=-1)

    def ask(method, **params):
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=gateway.stdin, flush=True
        )
        return json.loads(gateway.stdout.readline())

    ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "test", "version": "1"})
    preview = ask("mcp-hearth/preview", name="write_file", arguments={"path": "list.txt", "content": ""}, effect=True)
    assert (preview["result"]["files"][0]["access"], preview["result"].get("effect")) == ("overwrite", None)
    assert ask("mcp-hearth/preview", name="read_file", arguments={"path": "list.txt"})["error"]["code"] == -32043
    context = ask("mcp-hearth/context", tools=["list_directory", "read_file"], query="quince", passageBytes=500)
    assert context["result"]["sources"] == []


def test_a_secret_needs_approval_behind_the_gateway(endpoint, behind_gateway):
    put(".env", "TOKEN=heron\n")
    Path("notes.txt").symlink_to(".env")
    model = endpoint(calls(("read_file", {"path": "notes.txt"})), "No.")
    seen = events("run", *model.flags, "--config", behind_gateway(), "Look", code=3)
    assert seen["tool_result"][0]["failure"] == {"kind": "forbidden"}


def test_a_server_that_is_not_trusted_gets_no_prompt_and_gives_no_help(endpoint, config, behind_gateway):
    put("list.txt", "tea\n")
    untrusted = {"command": "fs-server", "args": [str(Path.cwd())], "trust": False}
    for servers in (config(direct=untrusted), behind_gateway(files=untrusted)):
        model = endpoint("Hi.")
        events("run", *model.flags, "--config", servers, "The list?")
        *places, time, _, request = first_prompt(model).splitlines()
        assert (time.startswith("Here it is"), request) == (True, "The list?")
        assert not any("list.txt" in line or "tea" in line.split() for line in places)
        assert "edit_file" in offered(model)


def test_a_filter_on_a_standard_tool_holds_for_the_plain_ones(endpoint, config):
    model = endpoint("Hi.")
    events(
        "run",
        *model.flags,
        "--config",
        config(files={"command": "fs-server", "args": ["."], "excludeTools": ["write_file"]}),
        "Hi",
    )
    assert offered(model) & {"append_line", "create_file", "replace_text"} == {"replace_text"}


def test_a_filter_without_undo_change_does_not_jam_undo(endpoint, config):
    put("list.txt", "tea\n")
    servers = config(files={"command": "fs-server", "args": ["."], "includeTools": ["write_file"]})
    done = run("agent-host", *endpoint(ADD, "Done.").flags, "--config", servers, "--yes", input="Add jam\n/undo\n")
    assert "modified list.txt" in done.stderr
    assert Path("list.txt").read_text() == "tea\n"


def test_a_tier_without_undo_change_is_told_so_and_how_else_to_undo(endpoint, behind_gateway):
    put("list.txt", "tea\n")
    servers = behind_gateway("tools = ['write_file']")
    done = run(
        "agent-host", *endpoint(ADD, "Done.").flags, "--config", servers, "--yes", code=1, input="Add jam\n/undo\n"
    )
    run("fs-server", "undo", re.search(r"`fs-server undo (\w+)`", done.stderr)[1])
    assert Path("list.txt").read_text() == "tea\n"


def test_a_rule_holds_for_a_plain_tool_whose_standard_one_the_gateway_does_not_list(endpoint, behind_gateway):
    put("list.txt", "tea\n")
    model = endpoint(calls(("delete_file", {"path": "list.txt"})), "Done.")
    servers = behind_gateway(files=["fs-server", Path.cwd(), "--tools", "plain"])
    run("agent-host", "run", *model.flags, "--config", servers, "--yes", "--deny", "delete_path", "Go")
    assert "delete_file" not in offered(model)
    assert Path("list.txt").exists()
