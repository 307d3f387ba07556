"""The model's commands: when they are offered, what they can reach, and undoing them."""

import json
import os
import socket
import sqlite3
import stat
import subprocess
import time
from pathlib import Path

import pytest
from support import calls, events, is_running, put, run, wait_for

ALLOWED = ["--allow", "run_command"]


def command(line, **more):
    return calls(("run_command", {"command": line, **more}))


@pytest.fixture
def ran(endpoint):
    def ran(line, *flags, env=None, **more):
        return events("run", "Go", *endpoint(command(line, **more), "Ran.").flags, *ALLOWED, *flags, env=env)

    return ran


def said(done):
    return done["tool_result"][0]["text"]


def tree():
    def state(path):
        if path.is_symlink():
            return os.readlink(path)
        return stat.S_IMODE(path.stat().st_mode), path.is_file() and path.read_bytes()

    return {str(path): state(path) for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("flags", "is_offered"),
    [
        ([], False),
        (["--yes"], False),
        (["--allow", "run_*"], False),
        (ALLOWED, True),
        ([*ALLOWED, "--deny", "run_*"], False),
        ([*ALLOWED, "--dir", ".:ro"], False),
    ],
)
def test_only_its_own_name_turns_it_on(endpoint, flags, is_offered):
    model = endpoint(command("touch made"), "Ran.")
    run("agent-host", "run", "Go", *model.flags, *flags)
    assert ("run_command" in json.dumps(model.requests[0]["tools"])) == Path("made").exists() == is_offered


def test_a_small_models_result_of_a_command_that_never_ran_is_questioned_once(endpoint):
    unrun = ["It prints 28.", '{"wants": "run"}', '{"kind": "fact"}']
    for replies in ([command("echo 129"), "It prints 129."], ["Still 28."]):
        model = endpoint(*unrun, *replies)
        assert events("run", "Lance le rapport", *model.flags, *ALLOWED, "--profile", "small")["answer"] == replies[-1]


def test_output_is_streamed_in_order_and_bounded(endpoint):
    model = endpoint(command("echo one; echo two >&2; seq 2000000; echo last; exit 3"), "Ran.")
    lines = [
        json.loads(line)
        for line in run("agent-host", "run", "Go", *model.flags, *ALLOWED, "--json").stdout.splitlines()
    ]
    shown = "".join(line["text"] for line in lines if line["type"] == "command_output")
    [result] = [line for line in lines if line["type"] == "tool_result"]
    assert shown.startswith("one\ntwo\n1\n") and len(shown) < 1_200_000
    assert (
        result["is_error"]
        and "status 3" in result["text"]
        and result["text"].endswith("last")
        and len(result["text"]) < 8200
    )


def test_a_timeout_and_an_exit_end_the_whole_tree(ran):
    done = ran("setsid sleep 500 & echo $! >one; sleep 500 & echo $! >two; wait", timeout=1)
    assert done["tool_result"][0]["failure"] == {"kind": "timeout"}
    assert "status 0" in said(ran("sleep 500 & echo $! >three"))
    assert not any(is_running(int(Path(name).read_text())) for name in ("one", "two", "three"))


def test_the_sandbox_holds_writes_secrets_and_the_network(ran, home):
    outside = put(home / "diary.txt", "quince")
    put(home / ".cargo/credentials.toml", "quince")
    put(home / ".cache/pip/kept")
    put(".gitignore", ".env\nlocal/\n")
    for name in (".env", "local/prod.env", "keys/site.pem", "private/notes.txt"):
        put(name, "quince")
    put("plain.txt", "-----BEGIN PRIVATE KEY-----\nquince")
    before = tree()
    reading = "cat ~/diary.txt ~/.cargo/cred* .env local/* keys/* private/* plain.txt; env"
    writing = f"chmod 600 .env; echo x >.env; rm -rf keys private; echo x >{outside}; touch ~/new"
    variables = {"SHOP_TOKEN": "quince", "DATABASE": "postgres://a:quince@db/x", "CARGO_HOME": str(home / ".cargo")}
    done = ran(f"({reading}) 2>&1 | grep -c quince; ({writing}) 2>/dev/null", "--hide", "private", env=variables)
    assert (
        said(done).endswith("\n0")
        and tree() == before
        and outside.read_text() == "quince"
        and not (home / "new").exists()
    )
    assert said(ran("cat .env")).endswith('Commands cannot read ".env", which may hold secrets.')
    assert "status 0" in said(ran("set -e; echo a >new; cat new; chmod +x new; touch ~/.cache/pip/b; mktemp"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"exec 3<>/dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert "status 1" in said(ran(connect)) and "status 0" in said(ran(connect, "--command-network"))


def test_real_toolchains_work_in_it(ran):
    put("Cargo.toml", '[package]\nname = "a"\nedition = "2021"\n[workspace]')
    put("src/lib.rs", "#[test] fn adds() { assert_eq!(1 + 1, 2) }")
    put(".gitignore", "target")
    put("package.json", '{"scripts": {"test": "node -p 6*7"}}')
    put(".npmrc", "engine-strict=true")
    put("test_a.py", "import multiprocessing\ndef test_a(tmp_path): assert multiprocessing.Pool(1).apply(abs, [-1])")
    real = Path(f"~{os.environ.get('USER', 'root')}").expanduser()
    homes = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", f"{real}/.rustup"), "PYENV_ROOT": f"{real}/.pyenv"}
    line = "set -e; unset CARGO_TARGET_DIR; git init -q; git add -A; cargo test -q; npm test; python -m pytest -q"
    text = said(ran(line, env=homes))
    assert "status 0" in text and text.count("1 passed") == 2 and "42" in text, text


def test_undo_and_redo_take_back_all_that_a_command_did(endpoint):
    for name in (
        "edited",
        "same size",
        "gone",
        "moved",
        "tree/a",
        "tree/b/c",
        "becomes a folder",
        "becomes a file/x",
        "built/old",
    ):
        put(name, name)
    put(".gitignore", "built\n")
    os.chmod("tree/a", 0o751)
    os.symlink("edited", "link")
    before = tree()
    line = (
        "echo more >>edited; cp -p 'same size' t; echo -n SAME SIZE >'same size'; touch -r t 'same size'; rm -r t gone tree becomes*; "
        "mv moved there; mkdir -p 'becomes a folder'/x new/deep empty; echo 1 | tee 'becomes a file' new/deep/f; ln -sf gone link; "
        ": >.gitignore"
    )
    done = events("run", "Go", *endpoint(command(line), "Ran.").flags, *ALLOWED)
    after = tree()
    changes = {change["path"]: change["action"] for change in done["changes"]}
    assert {
        "same size": "modified",
        "tree": "deleted",
        "new/deep/f": "created",
    }.items() <= changes.items() and "built/old" not in changes
    chat = lambda lines: run("agent-host", "--continue", *endpoint("No.").flags, input=lines).stdout
    assert "+editedmore" in chat("/diff\n")
    for order, state in [("/undo", before), ("/redo", after), ("/undo", before)]:
        chat(order + "\n")
        assert tree() == state, order


@pytest.mark.parametrize(
    "line",
    [
        "mv app.db app.db.bak",
        "mv app.db a.txt",
        "mkdir -p videos/old && mv film.mp4 videos/old",
        "mv web site",
        "rm a.txt && mv web/uploads a.txt",
        "echo a.txt >>.gitignore && echo new >a.txt",
        "sed s/a/b/ s.sh >t && mv t s.sh",
        "chmod 600 s.sh",
        "sed -i s/a/b/ locked && touch new && chmod 444 new",
        "echo more >>one",
        "rm a.txt && mkdir a.txt && touch a.txt/b a.txt/b.db",
    ],
)
def test_undo_restores_moves_modes_and_links_also_of_files_that_have_no_copy(ran, endpoint, line):
    put(".gitignore", "*.db\n/web/uploads\n")
    for name in ("app.db", "a.txt", "web/index", "web/x.db", "web/uploads/a.jpg", "s.sh", "locked", "one"):
        put(name, f"a {name}")
    with open("film.mp4", "wb") as film:
        film.truncate((65 << 20) * ("film" in line))
    os.chmod("s.sh", 0o755)
    os.chmod("locked", 0o444)
    os.link("one", "two")
    before = tree()
    assert "status 0" in said(ran(line))
    after = tree()
    for order, state in [("/undo", before), ("/redo", after), ("/undo", before)]:
        run("agent-host", "-c", *endpoint("No.").flags, input=order + "\n")
        assert tree() == state, order


def test_undo_leaves_what_came_from_an_ignored_folder_and_what_has_changed_since(ran, endpoint):
    put(".gitignore", "built\n*.db")
    for name in ("built/only", "keep", "x.db"):
        put(name, name)
    time.sleep(0.1)
    [notice] = ran("mv built/only .; rm keep x.db; echo a >>log")["notice"]
    put("log", "later")
    assert '"only", "x.db" cannot be undone' in notice["text"]
    assert run("agent-host", "-c", *endpoint("No.").flags, input="/undo\n").stdout.endswith(":\nlog\n")
    assert [Path(name).read_text() for name in ("only", "keep", "log")] == ["built/only", "keep", "later"]


def test_others_changes_and_the_hosts_own_files_are_not_the_commands(endpoint, spawn, home, monkeypatch):
    monkeypatch.chdir(home)
    model = endpoint(command("touch began; until [ -e other ]; do sleep .05; done; sleep 1"), "Ran.")
    first = spawn("agent-host", "run", "Go", *model.flags, *ALLOWED, "--json", stdout=subprocess.PIPE)
    wait_for(Path("began").exists)
    run("agent-host", "call", "write_file", json.dumps({"path": "other", "content": "a"}))
    assert json.loads(first.communicate()[0].splitlines()[-1])["changes"] == [{"path": "began", "action": "created"}]


def test_undo_keeps_what_the_user_has_changed_since(ran, endpoint):
    put("a", "old")
    ran("echo new >a")
    put("a", "mine")
    assert "changed since" in run("agent-host", "-c", *endpoint("No.").flags, input="/undo\n", code=1).stderr
    assert Path("a").read_text() == "mine"


def test_undo_takes_back_another_servers_change(endpoint, config):
    put("a.txt", "old")
    edit = {"path": str(Path("a.txt").resolve()), "edits": [{"oldText": "old", "newText": "new"}]}
    flags = ["--config", config(official=["mcp-server-filesystem", "."]), "--yes"]
    done = events("run", "Go", *endpoint(calls(("edit_file", edit)), "Ran.").flags, *flags)
    assert done["changes"] == [{"path": "a.txt", "action": "modified"}] and Path("a.txt").read_text() == "new"
    run("agent-host", "-c", *endpoint("No.").flags, *flags, input="/undo\n")
    assert Path("a.txt").read_text() == "old"


def test_what_cannot_be_undone_is_said_first(ran):
    with open("film.mp4", "wb") as film:
        film.truncate(100 << 20)
    first, second = ran("rm film.mp4")["notice"]
    assert (
        first["text"].startswith("before run_command") and "film.mp4" in first["text"] and "film.mp4" in second["text"]
    )


def test_the_users_own_command_goes_with_the_next_message(endpoint, home):
    put(home / "diary.txt", "quince")
    model = endpoint("Seen.")
    assert "quince" in run("agent-host", *model.flags, input="!cat ~/diary.txt\nWhat is that?\n").stdout
    assert "status 0.\nquince" in model.requests[0]["messages"][-1]["content"]


def test_permissions_in_format_1_still_hold(endpoint, home):
    put(home / ".local/share/agent-host/x")
    with sqlite3.connect(home / ".local/share/agent-host/permissions.sqlite") as database:
        database.executescript((Path(__file__).parent / "fixtures/permissions-1.sql").read_text())
        database.execute("UPDATE permissions SET folder = ?", [os.fsencode(Path.cwd())])
    model = endpoint(calls(("write_file", {"path": "a", "content": "b"})), "Done.")
    listed = run("agent-host", *model.flags, input="Write it\n/permissions\n").stdout
    assert Path("a").exists() and listed.count("kept for this folder") == 4
