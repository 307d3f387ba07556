"""python-server, through the official Python client."""

import contextlib
import json
import os
import socket
from pathlib import Path

import pytest
from commands import processes_in
from support import put, sdk, wait_for


@contextlib.contextmanager
def python_server(*flags):
    with sdk("python-server", "--dir", ".", *flags, env={"TOKEN": "SECRET"}) as call:
        yield lambda code, **more: call("python_execute", code="import os, socket, subprocess\n" + code, **more)


def test_ordinary_code_runs(sandbox):
    with python_server() as python:
        code = "import asyncio, shutil, sqlite3\nopen('t', 'w'); shutil.copy2('t', 'u'); asyncio.run(asyncio.sleep(0))"
        printed = python(code + "\nprint('茶', 'SECRET' in str(os.environ))")
        assert printed == {"stdout": "茶 False\n", "stderr": "", "exit_status": 0}
        assert python("exit(3)", fails="exit_status")["exit_status"] == 3
        python("os.chmod('u', 0o751); os.utime('u', (5, 7))")
    assert (Path("u").stat().st_mode & 0o777, Path("u").stat().st_mtime) == (0o751, 7)


def test_code_can_signal_its_children_and_serve_on_its_own_loopback():
    with python_server() as python:
        python("child = subprocess.Popen(['sleep', '600']); child.terminate(); child.wait()")
        python("server = socket.create_server(('127.0.0.1', 0)); socket.create_connection(server.getsockname())")


def test_files_outside_are_out_of_reach(home, sandbox):
    secret = put(home / "secret", "SECRET")
    before = secret.stat()
    with python_server() as python:
        for code in [
            f"open('{secret}').read()",
            f"os.listdir('{home}')",
            f"open('{home}/new', 'w')",
            f"os.truncate('{secret}', 0)",
            f"os.symlink('{secret}', 'link'); open('link').read()",
            f"os.chmod('{secret}', 0o777)",
            "os.chmod('link', 0o777)",
            f"os.utime('{secret}', (1, 1))",
        ]:
            python(code, fails="[Errno")
    assert secret.stat() == before


def test_listeners_and_processes_outside_are_out_of_reach(spawn, sandbox):
    outsider, abstract = spawn("sleep", 600), f"\0{os.getpid()}"
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_server(abstract, family=socket.AF_UNIX):
        connect = f"socket.create_connection({listener.getsockname()})"
        with python_server() as python:
            for code in [
                connect,
                f"socket.socket(socket.AF_UNIX).connect({abstract!r})",
                f"os.kill({outsider.pid}, 9)",
            ]:
                python(code, fails="[Errno")
        with python_server("--allow-network") as python:
            python(connect)
    assert outsider.poll() is None


def test_the_network_makes_the_tool_open_world():
    with sdk("python-server", "--allow-network") as call:
        assert call.tools["python_execute"].annotations.open_world_hint


@pytest.mark.parametrize(
    ("code", "limit"),
    [
        ("x = bytearray(10**9)", "MemoryError"),
        ("__import__('mmap').mmap(-1, 10**9)", "PermissionError"),
        ("[os.fork() for _ in 'abc']; x = b'x' * 90_000_000; __import__('time').sleep(20)", "memory"),
        ("[p.wait() for p in [subprocess.Popen(['sleep', '20']) for _ in range(40)]]", "processes"),
    ],
)
def test_memory_and_processes_are_limited(sandbox, code, limit):
    with python_server("--memory-mb", 200, "--processes", 20) as python:
        python(code, fails=limit)


def test_time_and_output_are_limited(sandbox):
    with python_server() as python:
        python("while True: pass", timeout=0.5, fails="timeout")
        assert len(python("print('x' * 10**7)")["stdout"]) < 41_000


@pytest.mark.parametrize("leaving", ["False", "True"])
def test_no_process_outlives_a_call(sandbox, leaving):
    with python_server() as python:
        python(f"try: subprocess.Popen(['sleep', '600'], start_new_session={leaving})\nexcept PermissionError: pass")
        wait_for(lambda: "sleep" not in processes_in("."), 10)


def test_a_missing_interpreter_is_named():
    with sdk("python-server", "--python", "no-such-python") as call:
        call("python_execute", code="1", fails="cannot run no-such-python")


def test_code_ends_with_a_killed_server(serve, spawn, config, sandbox):
    server = serve("python-server", "--dir", ".", "--http")
    arguments = json.dumps({"code": "import os; os.execvp('sleep', ['sleep', '600'])", "timeout": 500})
    spawn("agent-host", "call", "python_execute", arguments, "--config", config(p={"url": server.url + "/mcp"}))
    wait_for(lambda: "sleep" in processes_in("."))
    server.kill()
    wait_for(lambda: "sleep" not in processes_in("."))
