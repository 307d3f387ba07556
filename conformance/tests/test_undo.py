"""Undoing what commands and other servers' tools have done to a folder."""

import asyncio
import contextlib
import json
import os
import random
import shlex
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from commands import ALLOWED, command, git, make_repository, processes_in, said, tree
from editor import Editor, new, say
from support import calls, events, put, run, wait_for

LEFT = "These stay as they are:\n"
JOURNAL = ".local/state/fs-server/journal"


def put_too_large(name):
    with open(name, "wb") as file:
        file.truncate(3 << 30)


def left(report):
    """The paths that an undo says it has left."""
    return [line.rsplit(": ", 1)[0] for line in report.partition(LEFT)[2].splitlines() if ": " in line]


def test_undo_and_redo_take_back_all_that_a_command_did(ran, chat):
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
    done = ran(line)
    after = tree()
    changes = {change["path"]: change["action"] for change in done["changes"]}
    assert {
        "same size": "modified",
        "tree": "deleted",
        "new/deep/f": "created",
    }.items() <= changes.items()
    assert "built/old" not in changes
    assert "+editedmore" in chat("/diff")
    for order, state in [("/undo", before), ("/redo", after), ("/undo", before)]:
        chat(order)
        assert tree() == state, order


@pytest.mark.parametrize(
    "line",
    [
        "gzip app.db",
        "echo new >app.db",
        "rm -r web/uploads",
        "mv app.db a.txt",
        "mv web site",
        "rm a.txt && mv web/uploads a.txt",
        "echo a.txt >>.gitignore && echo new >a.txt",
        "sed s/a/b/ s.sh >t && mv t s.sh",
        "chmod 600 s.sh && chmod 700 web",
        "sed -i s/a/b/ locked && touch new && chmod 444 new",
        "echo more >>one",
        "ln -f a.txt s.sh",
        "rm a.txt && mkdir a.txt && touch a.txt/b a.txt/b.db",
        "mv web/node_modules modules",
    ],
)
def test_undo_restores_ignored_files_moves_modes_and_links(ran, chat, line):
    put(".gitignore", "*.db\n/web/uploads\n")
    for name in ("app.db", "a.txt", "web/node_modules/m", "web/x.db", "web/uploads/a.jpg", "s.sh", "locked", "one"):
        put(name, f"a {name}")
    os.chmod("s.sh", 0o755)
    os.chmod("locked", 0o444)
    os.link("one", "two")
    before = tree()
    assert "status 0" in said(ran(line))
    after = tree()
    for order, state in [("/undo", before), ("/redo", after), ("/undo", before)]:
        chat(order)
        assert tree() == state, order


def test_a_file_that_is_too_large_to_copy_is_named_first_and_moved_back(ran, chat):
    put_too_large("film.mp4")
    [notice] = ran("mkdir old && mv film.mp4 old")["notice"]
    assert notice["text"].startswith('before run_command: A change to "film.mp4" cannot be undone')
    chat("/undo")
    assert os.listdir() == ["film.mp4"]


@pytest.mark.parametrize("order", ["/undo", "/retry"])
def test_what_may_be_the_last_copy_of_a_large_file_stays(ran, chat, order):
    put_too_large("dev.db")
    put("a", "old")
    ran("head -c 9 dev.db | gzip >dev.db.gz; rm dev.db; echo >a")
    assert left(chat(order, code=1)) == ["dev.db", "dev.db.gz"]
    assert sorted(os.listdir()) == ["a", "dev.db.gz"]
    assert Path("a").read_text() == "old"


def test_a_file_that_came_out_of_a_cache_stays(ran, chat):
    put("node_modules/only", "mine")
    time.sleep(0.1)
    ran("mv node_modules/only .; touch new")
    assert "only" in left(chat("/undo", code=1))
    assert sorted(os.listdir()) == ["node_modules", "only"]


@pytest.mark.parametrize("folder", ["node_modules", "tagged"])
def test_what_can_be_made_again_is_not_copied_but_its_change_is_reported(ran, chat, folder):
    put("tagged/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55")
    put(f"{folder}/deep/a", "old")
    time.sleep(0.1)
    assert ran(f"echo new >{folder}/deep/a")["changes"] == [{"path": folder, "action": "modified"}]
    assert left(chat("/undo")) == [folder]


def test_what_an_undo_has_left_goes_back_later(ran, chat):
    for name in ("docs/a", "docs/b"):
        put(name, "old")
    before = tree()
    ran("rm -r docs")
    put("docs/a", "mine")
    assert left(chat("/undo", code=1)) == ["docs/a"]
    assert [Path(name).read_text() for name in ("docs/a", "docs/b")] == ["mine", "old"]
    os.remove("docs/a")
    chat("/undo")
    assert tree() == before


def test_an_editor_is_told_what_an_undo_has_left(endpoint):
    model, editor = endpoint(command("touch a b"), "Ran."), Editor()

    async def work():
        async with editor.agent(*model.flags, *ALLOWED) as agent:
            session = await new(agent)
            await say(agent, session, "Go")
            put("a", "mine")
            await say(agent, session, "/undo")

    asyncio.run(work())
    assert "a: it has changed since" in editor.text()
    assert os.listdir() == ["a"]


def test_each_chat_undoes_its_own_command(endpoint, spawn):
    waiting = endpoint(command("touch first; sleep 1"), "Ran.")
    first = spawn("agent-host", "run", "Go", *waiting.flags, *ALLOWED, "--json", stdout=subprocess.PIPE)
    wait_for(Path("first").exists)
    events("run", "Go", *endpoint(command("touch second"), "Ran.").flags, *ALLOWED)
    session = json.loads(first.communicate()[0].splitlines()[-1])["session"]
    run("agent-host", "--resume", session, *waiting.flags, input="/undo\n")
    assert os.listdir() == ["second"]


def test_others_changes_and_the_hosts_own_files_are_not_the_commands(endpoint, spawn, home, monkeypatch):
    monkeypatch.chdir(home)
    model = endpoint(command("touch began; until [ -e other ]; do sleep .05; done; sleep 1"), "Ran.")
    first = spawn("agent-host", "run", "Go", *model.flags, *ALLOWED, "--json", stdout=subprocess.PIPE)
    wait_for(Path("began").exists)
    run("agent-host", "call", "write_file", json.dumps({"path": "other", "content": "a"}))
    assert json.loads(first.communicate()[0].splitlines()[-1])["changes"] == [{"path": "began", "action": "created"}]


def test_undo_keeps_what_the_user_has_changed_since(ran, chat):
    put("a", "old")
    ran("echo new >a")
    put("a", "mine")
    assert "changed since" in chat("/undo", code=1)
    assert Path("a").read_text() == "mine"


def test_undo_takes_back_another_servers_change(endpoint, config):
    put("a.txt", "old")
    edit = {"path": str(Path("a.txt").resolve()), "edits": [{"oldText": "old", "newText": "new"}]}
    flags = ["--config", config(official=["mcp-server-filesystem", "."]), "--yes"]
    done = events("run", "Go", *endpoint(calls(("edit_file", edit)), "Ran.").flags, *flags)
    assert done["changes"] == [{"path": "a.txt", "action": "modified"}] and Path("a.txt").read_text() == "new"
    run("agent-host", "-c", *endpoint("No.").flags, *flags, input="/undo\n")
    assert Path("a.txt").read_text() == "old"


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_a_command_can_be_undone_after_its_host_was_ended(endpoint, spawn, chat, tmp_path, monkeypatch, ending):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    put("a", "old")
    before = tree()
    host = spawn("agent-host", "run", "Go", *endpoint(command("rm a; touch began; sleep 500"), "Ran.").flags, *ALLOWED)
    wait_for(Path("began").exists)
    host.send_signal(ending)
    host.wait()
    wait_for(lambda: "sleep" not in processes_in("."))
    chat("/undo")
    assert tree() == before
    events("run", "Go", *endpoint(command("true"), "Ran.").flags, *ALLOWED)
    assert os.listdir(tmp_path / "tmp") == []


def test_a_command_that_filled_the_disk_can_be_undone(endpoint, tmp_path):
    host = shlex.join(["agent-host", *endpoint(command("rm a; cat /dev/zero >full"), "Ran.").flags, *ALLOWED])
    script = f"""set -e; mount -t tmpfs -o size=8m none .; mkdir -p $PWD/state $PWD/work; export XDG_STATE_HOME=$PWD/state
        cd $PWD/work; echo old >a; {host} run Go </dev/null; truncate -s 4M full; echo /undo | {host} -c || true; cat a"""
    done = run("unshare", "-Urm", "bash", "-c", script)
    assert "is not on record yet" in done.stderr
    assert done.stdout.endswith("old\n")


def test_appends_to_a_large_file_take_little_more_than_one_copy(endpoint, chat, home):
    content = random.Random(1).randbytes(20 << 20)
    Path("data.bin").write_bytes(content)
    appends = [command(f"echo {number} >>data.bin") for number in range(10)]
    events("run", "Go", *endpoint(*appends, "Ran.").flags, *ALLOWED)
    assert 20 << 20 < sum(path.stat().st_size for path in (home / JOURNAL).rglob("*")) < 32 << 20
    chat("/undo")
    assert Path("data.bin").read_bytes() == content


def git_state():
    return tree(), [git(*line.split()) for line in ("status -sb", "rev-parse HEAD", "stash list", "branch", "fsck")]


@pytest.fixture
def repository():
    make_repository(a="one", b="one")
    line = "git switch -qc other; echo two >b; git commit -qam Other; git switch -q main; echo work >a; git stash -q"
    run("bash", "-ec", line + "; echo staged >c; git add c")


@pytest.mark.parametrize(
    "line",
    [
        "git stash pop",
        "git checkout other",
        "git commit -m C",
        "git reset --hard other",
        "git branch -D other",
        "git stash clear",
        "git stash -u",
        "git rm -f c",
    ],
)
def test_undo_takes_git_back_with_the_files(repository, ran, chat, line):
    before = git_state()
    assert "status 0" in said(ran(line))
    chat("/undo")
    after = git_state()
    assert (after[0], after[1][:-1]) == (before[0], before[1][:-1])


def test_undo_refuses_once_git_has_moved_on_and_gives_the_command(repository, ran, chat):
    ran("git checkout other")
    git("commit", "-qm", "Mine")
    before = git_state()
    assert "`git switch main`" in chat("/undo", code=1)
    assert git_state() == before


def test_after_the_advised_git_command_a_second_undo_takes_back_the_files(repository, ran, chat):
    put("notes", "mine")
    before = tree()
    ran("echo new >a; git add -A; git commit -qm All")
    git("rm", "-q", "--cached", "b")
    git(*chat("/undo", code=1).partition("`git ")[2].partition("`")[0].split())
    chat("/undo", code=None)
    assert tree() == before


@pytest.mark.parametrize("line", ["git reset --hard", "git stash drop"])
def test_what_was_staged_since_does_not_keep_work_from_coming_back(repository, ran, chat, line):
    put("a", "mine")
    before = tree(), git("stash", "list")
    ran(line)
    git("rm", "-q", "--cached", "b")
    chat("/undo", code=None)
    assert (tree(), git("stash", "list")) == before


def test_a_branch_that_has_been_checked_out_since_stays(repository, ran, chat):
    ran("git branch topic")
    git("switch", "-q", "topic")
    assert "`git switch -`" in chat("/undo", code=1)
    assert git("log", "--format=%s") == "First\n"


@pytest.mark.parametrize("version", [2, 4])
def test_tracked_files_in_a_build_folder_are_copied(ran, chat, version):
    make_repository(**{"package.json": "{}", "build/a/long-name.js": "", "build/webpack.js": "old"})
    git("update-index", "--index-version", version)
    put(".gitignore", "build")
    ran("echo new >build/webpack.js")
    chat("/undo")
    assert Path("build/webpack.js").read_text() == "old"


def test_sources_beside_a_virtual_environment_are_copied(ran, chat):
    for name in ("tool/pyvenv.cfg", "tool/lib/python3/site-packages/a.py", "tool/main.py"):
        put(name, "old")
    ran("rm tool/main.py")
    chat("/undo")
    assert Path("tool/main.py").read_text() == "old"


def test_a_database_with_a_newer_log_stays_whole(ran, chat):
    run("python", "-c", "import sqlite3; sqlite3.connect('d.db').execute('PRAGMA journal_mode = WAL')")
    code = "import sqlite3; d = sqlite3.connect('d.db'); d.execute('CREATE TABLE t (a)'); d.close()"
    assert "status 0" in said(ran(shlex.join(["python", "-c", code])))
    with contextlib.closing(sqlite3.connect("d.db", isolation_level=None)) as database:
        database.execute("INSERT INTO t VALUES (1)")
        assert "d.db" in left(chat("/undo", code=1))
    assert sqlite3.connect("d.db").execute("SELECT a FROM t").fetchall() == [(1,)]


def test_a_file_in_a_read_only_folder_goes_back(ran, endpoint):
    put("d/a", "old")
    os.chmod("d", 0o555)
    before = tree()
    ran("echo new >>d/a")
    # Without this, root could write there anyway.
    as_a_user = ["unshare", "--map-user=1000", "--map-group=1000"]
    run(*as_a_user, "agent-host", "-c", *endpoint("No.").flags, input="/undo\n")
    assert tree() == before


NAMES = [
    "a",
    "b",
    "app.db",
    "d",
    "d/a",
    "d/e",
    "d/e/f",
    "data",
    "data/x",
    "link",
    "new",
    "node_modules",
    "node_modules/m",
]
STEPS = [
    "echo {n} >{a}",
    "echo {n} >>{a}",
    "rm -rf {a}",
    "mv -f {a} {b}",
    "cp -a {a} {b}",
    "ln -f {a} {b}",
    "ln -sfn {a} {b}",
    "mkdir -p {a}",
    "chmod 750 {a}",
    "gzip -f {a}",
    "tar czf {n}.tgz {a} && rm -rf {a}",
    "tar cf - {a} | tar xf - -C {b}",
    "sed -i s/a/{n}/ {a}",
    "echo {a} >>.gitignore",
    "mkfifo fifo{n}",
    "timeout -s KILL 0.02 sh -c 'while :; do echo; done >{a}'",
]


def contents():
    return {state[1] for state in tree().values() if isinstance(state, tuple)}


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", 30))))
def test_after_random_commands_and_undo_each_difference_was_named(endpoint, chat, seed):
    put(".gitignore", "*.db\ndata/\nnode_modules/\n")
    for name in ("a", "b", "app.db", "d/a", "d/e/f", "data/x", "node_modules/m"):
        put(name, f"a {name}\n")
    os.symlink("a", "link")
    os.link("b", "d/b")
    time.sleep(0.05)
    before, dice = tree(), random.Random(seed)
    step = lambda: dice.choice(STEPS).format(a=dice.choice(NAMES), b=dice.choice(NAMES), n=dice.randrange(999))
    ending = lambda: dice.choice(["true", "true", "kill -9 $$"])
    lines = ["; ".join([step() for _ in range(dice.randint(2, 6))] + [ending()]) for _ in range(dice.randint(1, 3))]
    events("run", "Go", *endpoint(*map(command, lines), "Ran.").flags, *ALLOWED, "--profile", "large")
    made = contents()
    report = chat("/undo", code=None)
    named = [Path(path) for part in report.split(LEFT)[1:] for path in left(LEFT + part)]
    after = tree()
    differing = {Path(name) for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
    is_named = lambda path: any(path.is_relative_to(other) or other.is_relative_to(path) for other in named)
    assert all(map(is_named, differing)), (lines, report, differing)
    assert not differing or "node_modules" in "".join(lines), (lines, report)
    undone = contents()
    chat("/redo", code=None)
    assert made <= undone | contents(), (lines, report)
