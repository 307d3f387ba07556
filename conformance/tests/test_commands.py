"""The model's commands: when they are offered, their output and their end."""

import json
import os
import sqlite3
from pathlib import Path

import pytest
from commands import ALLOWED, command, processes_in, said
from support import calls, events, put, run, wait_for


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


def test_a_timeout_ends_all_that_a_command_has_started(ran, sandbox):
    done = ran("setsid sleep 500 & sleep 500 & echo started; wait", timeout=1)
    assert done["tool_result"][0]["failure"] == {"kind": "timeout"}
    assert "started" in said(done)
    wait_for(lambda: "sleep" not in processes_in("."), 10)


def test_an_exit_ends_all_that_a_command_has_started(ran, sandbox):
    assert "status 0" in said(ran("sleep 500 &"))
    wait_for(lambda: "sleep" not in processes_in("."), 10)


def test_a_command_gets_only_the_usual_variables_and_those_that_are_named(ran):
    variables = {name: "quince-" + name for name in ("MYSQL_PWD", "GH_PAT", "SHOP_ID", "JAVA_HOME", "APP_REGION")}
    shown = said(ran("env | grep quince | sort", "--command-variable", "APP_*", env=variables))
    assert shown.splitlines()[1:] == ["APP_REGION=quince-APP_REGION", "JAVA_HOME=quince-JAVA_HOME"]


def test_the_users_own_command_goes_with_the_next_message(endpoint, home):
    put(home / "diary.txt", "quince")
    model = endpoint("Seen.")
    assert "quince" in run("agent-host", *model.flags, *ALLOWED, input="!cat ~/diary.txt\nWhat is that?\n").stdout
    assert "status 0.\nquince" in model.requests[0]["messages"][-1]["content"]


def test_a_piped_line_with_an_exclamation_mark_is_text(endpoint):
    model = endpoint("Seen.")
    run("agent-host", *model.flags, "--yes", input="!touch made\n")
    assert not Path("made").exists()
    assert "!touch made" in model.requests[0]["messages"][-1]["content"]


def test_permissions_in_format_1_still_hold(endpoint, home):
    put(home / ".local/share/agent-host/x")
    with sqlite3.connect(home / ".local/share/agent-host/permissions.sqlite") as database:
        database.executescript((Path(__file__).parent / "fixtures/permissions-1.sql").read_text())
        database.execute("UPDATE permissions SET folder = ?", [os.fsencode(Path.cwd())])
    model = endpoint(calls(("write_file", {"path": "a", "content": "b"})), "Done.")
    listed = run("agent-host", *model.flags, input="Write it\n/permissions\n").stdout
    assert Path("a").exists() and listed.count("kept for this folder") == 4
