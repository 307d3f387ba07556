"""The finished packages under wine, on other CPUs and in qemu. `conformance/packages` runs this."""

import json
import os
import re
import shutil
import socket
import time
from pathlib import Path

import pytest
from support import CHAT_MODEL, EMBEDDING_MODEL, REPOSITORY, http, put, request, run, sdk, wait_for
from websockets.sync.client import connect

DIST = Path(os.environ["DIST"])


@pytest.fixture(scope="module")
def exe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("windows") / "Prögram [Files]"
    for _ in range(2):
        run("pwsh", "-File", DIST / "install.ps1", "-Folder", folder, "-NoPath")
    assert list(folder.parent.iterdir()) == [folder]
    return folder


@pytest.fixture(scope="module")
def linux(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("linux")
    run("sh", DIST / "install.sh", env={"PREFIX": str(prefix)})
    return prefix / "lib/mcp-hearth"


def windows(path):
    return "Z:" + str(Path(path).resolve()).replace("/", "\\")


def test_a_real_model_lists_a_folder_through_fs_server(exe, config):
    put("src/quince.rs")
    path = config(fs=[windows(exe / "fs-server.exe"), "."])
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
    done = run("wine", exe / "agent-host.exe", "run", *flags, "--json", "List the directory src")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert any("[FILE] quince.rs" in line["text"] for line in lines if line["type"] == "tool_result")
    assert lines[-1]["stop_reason"] == "answered"


def test_llm_server_answers(exe, serve):
    url = serve(
        "wine", exe / "llm-server.exe", "--model", windows(CHAT_MODEL), "--listen", env={"LLM_SERVER_API_KEY": "k"}
    ).url
    body = {"messages": "What is the capital of France?", "temperature": 0, "max_tokens": 20}
    assert "Paris" in str(http(url + "/v1/chat/completions", body, Authorization="Bearer k")[2])


def test_a_server_with_no_token_knows_its_own_users_program(exe, serve, config):
    url = serve("wine", exe / "fs-server.exe", ".", "--http").url + "/mcp"
    assert (
        "grep_files" in run("wine", exe / "agent-host.exe", "tools", "--config", windows(config(f={"url": url}))).stdout
    )


def test_a_workflow_finds_a_batch_file_and_python_refuses_limits_that_it_cannot_hold(exe):
    put("flows/hello.cmd", "@echo %SystemRoot% %1\r\n")
    put("flows/a.yaml", "id: a\nsteps: [{id: a, command: ['./hello', there]}]")
    with sdk("wine", exe / "workflow-server.exe", "flows") as call:
        assert call("run_workflow", workflow="a", wait=60)["output"]["text"].lower() == r"c:\windows there"
    assert "only on Linux" in run("wine", exe / "python-server.exe", "--no-sandbox", "--memory-mb", 9, code=1).stderr


@pytest.mark.parametrize(("cpu", "kernels"), [("qemu64", "x64"), ("Nehalem", "sse42"), ("Haswell", "haswell")])
def test_an_older_cpu_gets_its_own_kernels(linux, serve, cpu, kernels):
    server = serve(
        "qemu-x86_64",
        "-cpu",
        cpu,
        linux / "llm-server",
        "--model",
        CHAT_MODEL,
        "--listen",
        env={"LLM_SERVER_API_KEY": "k"},
    )
    body = {"messages": "Capital of France?", "temperature": 0, "max_tokens": 8}
    assert "Paris" in str(http(server.url + "/v1/chat/completions", body, Authorization="Bearer k")[2])
    assert set(re.findall(r"libggml-cpu-(\w+)", Path(f"/proc/{server.pid}/maps").read_text())) == {kernels}


def test_kernels_are_never_taken_from_the_working_folder(linux):
    shutil.copytree(linux, "program")
    for kernels in Path("program").glob("libggml-cpu*"):
        kernels.rename(kernels.name)
    assert "libraries are missing" in run("program/agent-host", "run", "--model", CHAT_MODEL, "Hi", code=1).stderr


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """An image with models and a mail account laid over it, so that every unit starts."""
    folder = tmp_path_factory.mktemp("image")
    put(folder / "extra/etc/mcp/llm-server.env", f"LLM_SERVER_MODEL=/opt/{CHAT_MODEL.name}")
    put(folder / "extra/etc/mcp/search-server.env", f"EMBEDDING_MODEL=/opt/{EMBEDDING_MODEL.name}")
    put(folder / "extra/etc/mcp/accounts.yaml", "accounts:\n  work: {user: me, host: localhost, password: x}")
    put(folder / "extra/etc/mcp/workflows/a.yaml", "id: a\nsteps: [{id: a, command: [echo, there]}]")
    (folder / "extra/opt").mkdir()
    for model in (CHAT_MODEL, EMBEDDING_MODEL):
        shutil.copy(model, folder / "extra/opt")
    for file in (*DIST.glob("*.deb"), DIST / "SHA256SUMS"):
        shutil.copy(file, folder)
    run(REPOSITORY / "scripts/image", folder / "extra", env={"DIST": str(folder)})
    return next(folder.glob("*.qcow2"))


def boot(spawn, image, *firmware):
    """The gateway's address, and the key that the console shows."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    console = put(f"console-{port}")
    machine = ["-m", 2048, "-smp", 2, "-cpu", "max", "-display", "none", "-serial", f"file:{console}", *firmware]
    network = f"user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:8000"
    spawn("qemu-system-x86_64", *machine, "-nic", network, "-drive", f"file={image},if=virtio,snapshot=on")
    key = wait_for(lambda: re.search(r"Its key: +(gw_\w+)\s", console.read_text(errors="replace")), 240)[1]
    return f"127.0.0.1:{port}", key


def ask(address, key, method, params=None):
    deadline = time.monotonic() + 120
    while True:
        try:
            with connect(f"ws://{address}/ws", additional_headers={"Authorization": f"Bearer {key}"}) as stream:
                stream.send(json.dumps(request(method, params)))
                while "id" not in (reply := json.loads(stream.recv(120))):
                    pass
            assert "result" in reply and not (isinstance(reply["result"], dict) and reply["result"].get("isError")), (
                reply
            )
            return reply["result"]
        except Exception:
            # The services start in their own time.
            if time.monotonic() > deadline:
                raise
            time.sleep(3)


@pytest.mark.timeout(1200)
def test_the_image_boots_into_the_gateway_with_every_service(image, spawn):
    address, key = boot(spawn, image)

    def call(name, **arguments):
        meta = {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        return json.dumps(ask(address, key, "tools/call", {"name": name, "arguments": arguments, "_meta": meta}))

    call("write_file", path="quince.txt", content="Quinces ripen in October.")
    assert "quince.txt" in json.dumps(ask(address, key, "mcp.fs.list", ["/srv/mcp"]))
    assert "391" in call("python_execute", code="print(17 * 23)")
    assert "there" in call("run_workflow", workflow="a", wait=60)
    assert "work" in call("list_accounts")
    call("list_remotes")
    call("index_folder", path="/srv/mcp")
    assert "quince.txt" in call("semantic_search", query="When is the fruit ripe?")
    body = {
        "model": "local",
        "messages": [{"role": "user", "content": "Capital of France?"}],
        "temperature": 0,
        "max_tokens": 8,
    }
    assert "Paris" in str(http(f"http://{address}/v1/chat/completions", body, Authorization=f"Bearer {key}")[2])
    assert http(f"http://{address}/mcp", request("ping"))[0] == 401

    assert boot(spawn, image, "-bios", "/usr/share/ovmf/OVMF.fd")[1] != key
