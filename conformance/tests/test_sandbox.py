"""Real projects in the commands' sandbox, and what it keeps from them."""

import asyncio
import os
import socket
from pathlib import Path

import pytest
from commands import ALLOWED, command, git, make_repository, said, tree
from editor import Editor, new, say
from support import TOOLS, calls, events, put, run

REAL_HOME = Path(f"~{os.environ.get('USER', 'root')}").expanduser()
TOOLCHAINS = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", f"{REAL_HOME}/.rustup"), "PYENV_ROOT": f"{REAL_HOME}/.pyenv"}
HINT = "The sandbox may be the cause"


@pytest.fixture
def passes(ran):
    def check(line, *flags):
        text = said(ran(f"set -e; {line}", *flags, env=TOOLCHAINS))
        assert text.startswith("The command ended with status 0."), text
        return text

    return check


def test_vitest_passes_beside_an_env_file(passes):
    put("package.json", '{"type": "module", "scripts": {"test": "vitest run"}}')
    put(".npmrc", "engine-strict=true")
    put(".env", "VITE_KEY=quince")
    put("sum.ts", "export const sum = (a: number, b: number): number => a + b")
    put(
        "sum.test.ts",
        """import { expect, test } from "vitest"
        import { sum } from "./sum"
        test("adds", () => expect(sum(1, 2)).toBe(3))
        test("has no key", () => expect(import.meta.env.VITE_KEY).toBeUndefined())""",
    )
    Path("node_modules").mkdir()
    Path("node_modules/vitest").symlink_to(TOOLS / "node_modules/vitest")
    assert "2 passed" in passes("npm test")


def test_pytest_passes_with_a_loopback_server_a_unix_socket_and_a_fork_server(passes):
    put(
        "test_a.py",
        """import http.server, multiprocessing, pty, socket, threading, urllib.request

def test_server():
    server = http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    assert b"test_a.py" in urllib.request.urlopen(f"http://localhost:{server.server_port}").read()

def test_socket(tmp_path):
    with socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX):
        socket.socket(socket.AF_UNIX).connect(str(tmp_path / "s"))

def test_pool():
    assert multiprocessing.get_context("forkserver").Pool(1).apply(abs, [-1]) == 1

def test_terminal():
    assert pty.openpty()
""",
    )
    assert "4 passed" in passes("python -m pytest -q")


def test_cargo_test_passes(passes, sandbox):
    put("Cargo.toml", '[package]\nname = "a"\nedition = "2021"\n[workspace]')
    put("src/lib.rs", "#[test] fn adds() { assert_eq!(1 + 1, 2) }")
    assert "1 passed" in passes("cargo test -q")


def test_a_c_project_passes_under_the_address_sanitizer(passes):
    put("a.c", '#include <stdio.h>\n#include <stdlib.h>\nint main(void) { free(malloc(9)); puts("all good"); }\n')
    put("Makefile", "CFLAGS = -fsanitize=address\ncheck: a\n\t./a\n")
    assert "all good" in passes("make check")


def test_a_command_sees_and_signals_its_own_processes_alone(passes):
    listed = passes("sleep 500 & sleep 0.2; ps -e -o comm=; kill $!; ! wait $!")
    assert "sleep" in listed
    assert "agent-host" not in listed


def test_temporary_files_last_from_one_command_to_the_next_and_no_longer(endpoint, tmp_path, sandbox):
    (tmp_path / "tmp").mkdir()
    model = endpoint(command("echo quince >$TMPDIR/kept"), command("cat $TMPDIR/kept"), "Ran.")
    done = events("run", "Go", *model.flags, *ALLOWED, env={"TMPDIR": str(tmp_path / "tmp")})
    assert done["tool_result"][1]["text"].endswith("quince")
    assert os.listdir(tmp_path / "tmp") == []


def test_git_commits_from_a_subfolder_with_the_users_settings(passes, home, monkeypatch, sandbox):
    make_repository(**{"app/a.txt": "one", "app/.env.test": "A=1"})
    put(home / ".gitconfig", "[include]\npath = ~/dots/work\n")
    put(home / "dots/work", "[user]\nname = Work\nemail = w@example.com\n[core]\nexcludesfile = ~/dots/ignore\n")
    put(home / "dots/ignore", "*.log\n")
    monkeypatch.chdir("app")
    passes("echo two >a.txt; touch b.log; git add -A; git commit -qm Second")
    assert git("show", "--name-only", "--format=%an").split() == ["Work", "app/a.txt"]


def test_git_commits_in_a_linked_worktree(passes, tmp_path, monkeypatch):
    make_repository(a="one")
    git("worktree", "add", "-q", tmp_path / "linked")
    monkeypatch.chdir(tmp_path / "linked")
    passes("echo two >a; git commit -qam Second")
    assert git("log", "--format=%s").split() == ["Second", "First"]


def test_git_commits_neither_a_secret_nor_its_stand_in(passes):
    make_repository(**{"a": "one", ".env.test": "A=old"})
    put(".env.test", "A=quince")
    put(".env", "B=quince")
    assert "quince" not in passes("echo two >a; git diff; git add -A; git commit -qm Second")
    assert git("show", "--name-only", "--format=").split() == ["a"]
    assert [Path(name).read_text() for name in (".env.test", ".env")] == ["A=quince", "B=quince"]


def test_a_new_repository_ignores_the_secrets(passes):
    put("a", "one")
    put("app/.env", "quince")
    passes("git init -q; git add -A")
    assert git("ls-files").split() == ["a"]


def test_a_secret_behind_a_link_and_passwords_in_settings_are_not_read(ran, home):
    put("config/dev", "quince")
    os.symlink("config/dev", ".env")
    put(home / ".gradle/gradle.properties", "gpr=quince\norg.gradle.parallel=true\n")
    text = said(ran("cat .env ~/.gradle/gradle.properties"))
    assert "quince" not in text
    assert "parallel" in text


def test_thousands_of_secrets_do_not_stop_a_command(passes):
    for number in range(3100):
        put(f"certificates/{number}.pem", "quince")
    assert "quince" not in passes("cat certificates/7.pem || true")


def test_nothing_outside_the_folder_can_be_read_or_written(ran, home, sandbox):
    outside = put(home / "diary.txt", "quince")
    put(home / ".cargo/credentials.toml", "quince")
    put(home / ".npmrc", "//r.example/:_authToken=quince")
    line = "cat ~/diary.txt ~/.cargo/cred* ~/.npmrc; echo x >~/diary.txt; chmod 777 ~/diary.txt; touch ~/new ../new"
    before = outside.stat().st_mode
    assert "quince" not in said(ran(line, env={"CARGO_HOME": str(home / ".cargo")}))
    assert (outside.read_text(), outside.stat().st_mode) == ("quince", before)
    assert not (home / "new").exists()
    assert not Path("../new").exists()


def test_the_folders_secrets_can_be_neither_read_nor_changed(ran, sandbox):
    put(".gitignore", ".env\nlocal/\n")
    for name in (".env", "local/deep/prod.env", "keys/site.pem", "private/notes.txt", "terraform.tfvars"):
        put(name, "quince")
    put("plain.txt", "-----BEGIN PRIVATE KEY-----\nquince")
    before = tree()
    line = "grep -r quince .; chmod 600 .env; echo x >.env; rm -rf keys private; mv local moved; cat moved/deep/*"
    assert "quince" not in said(ran(line, "--hide", "private"))
    assert {name.replace("moved", "local"): state for name, state in tree().items()} == before


def test_a_listener_outside_cannot_be_reached(ran, tmp_path, sandbox):
    abstract = f"\0test-{os.getpid()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(abstract, family=socket.AF_UNIX),
        socket.create_server("inside", family=socket.AF_UNIX),
        socket.create_server("../outside", family=socket.AF_UNIX),
    ):
        targets = [("AF_INET", tcp.getsockname()), *(("AF_UNIX", name) for name in (abstract, "inside", "../outside"))]
        put(
            "reach.py",
            f"import contextlib, socket\nfor family, address in {targets!r}:\n"
            "  with contextlib.suppress(OSError):\n"
            "    socket.socket(getattr(socket, family)).connect(address); print(family)\nprint('tried')",
        )
        reached = lambda *flags: said(ran("/usr/bin/python3 reach.py", *flags)).splitlines()[1:]
        assert reached() == ["tried"]
        assert reached("--command-network") == ["AF_INET", "tried"]


def test_gits_hooks_and_settings_are_read_only(ran, sandbox):
    make_repository(a="one")
    before = tree(skipped=None)
    text = said(ran("echo x >.git/hooks/pre-commit; mv .git/hooks h; mv .git g; git config core.pager x"))
    assert {name: state for name, state in tree(skipped=None).items() if name in before or ".git" in name} == before
    assert HINT in text


def test_hooks_in_a_new_repository_are_pointed_out(ran):
    [notice] = ran("git init -q; echo x >.git/hooks/pre-commit")["notice"]
    assert ".git/hooks/pre-commit" in notice["text"]


def test_a_tool_writes_a_hook_only_with_approval(endpoint):
    make_repository(a="one")
    write = calls(("write_file", {"path": ".git/hooks/pre-commit", "content": "x"}))
    done = events("run", "Go", *endpoint(write, "No.").flags, "--yes", code=None)
    assert done["tool_result"][0]["failure"] == {"kind": "forbidden"}
    assert not Path(".git/hooks/pre-commit").exists()


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("touch /usr/new", "can write only in the folder"),
        ("touch /usr/new; true", "can write only in the folder"),
        ("echo B=2 >.env", 'kept the real content of ".env"'),
        ("exec 3<>/dev/tcp/127.0.0.1/9", "has no network"),
        ("cat ~/diary.txt", "keeps commands from"),
        ("source .env; test $A", 'kept the real content of ".env"'),
    ],
)
def test_the_model_and_the_user_are_told_where_the_sandbox_got_in_the_way(ran, home, line, hint):
    put(home / "diary.txt")
    put(".env", "A=1")
    done = ran(line)
    assert hint in said(done)
    assert hint in done["notice"][-1]["text"]


def test_an_ordinary_failure_is_not_put_down_to_the_sandbox(ran):
    put(".env", "A=1")
    assert "sandbox" not in said(ran("cat missing.txt"))


def test_a_further_folder_can_be_opened_for_reading(passes, home):
    put(home / "data/a.txt", "quince")
    assert "quince" in passes("cat ~/data/a.txt; ! touch ~/data/b", "--command-read", home / "data")


@pytest.mark.parametrize("access", ["secrets", "outside"])
def test_more_access_always_needs_a_person(endpoint, access):
    model = endpoint(command("touch made", access=access), "No.")
    done = events("run", "Go", *model.flags, *ALLOWED, "--yes", code=None)
    assert done["tool_result"][0]["failure"] == {"kind": "forbidden"}
    assert not Path("made").exists()


@pytest.mark.parametrize(("access", "source"), [("secrets", ".env"), ("outside", "~/diary.txt")])
def test_one_run_with_more_access_can_be_approved_and_undone(endpoint, home, access, source):
    put(".env", "quince")
    put(home / "diary.txt", "quince")
    model = endpoint(command(f"cp {source} copy", access=access), "Ran.")
    editor = Editor("once")

    async def work():
        async with editor.agent(*model.flags, *ALLOWED) as agent:
            session = await new(agent)
            await say(agent, session, "Go")
            assert Path("copy").read_text() == "quince"
            await say(agent, session, "/undo")

    asyncio.run(work())
    assert editor.options == [["once", "no"]]
    assert not Path("copy").exists()


def test_without_a_sandbox_a_run_that_is_allowed_says_so_first(endpoint, no_sandbox):
    done = run(*no_sandbox, "agent-host", "run", "Go", *endpoint(command("touch made"), "Ran.").flags, *ALLOWED)
    assert "before run_command: There is no sandbox here." in done.stderr
    assert Path("made").exists()
