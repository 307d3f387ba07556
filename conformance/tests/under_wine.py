"""The Windows builds. `conformance/windows` makes them and runs this."""

import json
from pathlib import Path

from support import BIN, CHAT_MODEL, http, put, run, sdk

EXE = BIN.parent / "x86_64-pc-windows-gnu/debug"


def windows(path):
    return "Z:" + str(Path(path).resolve()).replace("/", "\\")


def test_a_real_model_lists_a_folder_through_fs_server(config):
    put("src/quince.rs")
    path = config(fs=[windows(EXE / "fs-server.exe"), "."])
    flags = [
        "--model",
        windows(CHAT_MODEL),
        "--config",
        windows(path),
        "--yes",
        "--temperature",
        0,
        "--max-tokens",
        200,
    ]
    done = run("wine", EXE / "agent-host.exe", "run", *flags, "--json", "List the directory src")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert any("[FILE] quince.rs" in line["text"] for line in lines if line["type"] == "tool_result")
    assert lines[-1]["stop_reason"] == "answered"


def test_llm_server_answers(serve):
    url = serve(
        "wine", EXE / "llm-server.exe", "--model", windows(CHAT_MODEL), "--listen", env={"LLM_SERVER_API_KEY": "k"}
    ).url
    body = {"messages": "What is the capital of France?", "temperature": 0, "max_tokens": 20}
    assert "Paris" in str(http(url + "/v1/chat/completions", body, Authorization="Bearer k")[2])


def test_a_server_with_no_token_knows_its_own_users_program(serve, config):
    url = serve("wine", EXE / "fs-server.exe", ".", "--http").url + "/mcp"
    assert (
        "grep_files" in run("wine", EXE / "agent-host.exe", "tools", "--config", windows(config(f={"url": url}))).stdout
    )


def test_a_workflow_finds_a_batch_file_and_python_refuses_limits_that_it_cannot_hold():
    put("flows/hello.cmd", "@echo %SystemRoot% %1\r\n")
    put("flows/a.yaml", "id: a\nsteps: [{id: a, command: ['./hello', there]}]")
    with sdk("wine", EXE / "workflow-server.exe", "flows") as call:
        assert call("run_workflow", workflow="a", wait=60)["output"]["text"].lower() == r"c:\windows there"
    assert "only on Linux" in run("wine", EXE / "python-server.exe", "--no-sandbox", "--memory-mb", 9, code=1).stderr
