"""The agent loop and its front ends. The model is scripted: nothing here is evidence about a model."""

import contextlib
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import EMBEDDING_MODEL, HERE, REPOSITORY, calls, events, put, run, sdk, typescript, wait_for

WRITE = calls(("write_file", {"path": "new.txt", "content": "hi"}))
ODD = [sys.executable, HERE / "odd_server.py"]


def settings(text):
    return put(Path.home() / ".config/agent-host/config.toml", text)


def last(model, request=-1):
    return model.requests[request]["messages"][-1]["content"]


def test_only_the_answer_is_on_stdout_and_piped_input_is_attached(endpoint):
    model = endpoint(
        "<think>Hm.</think>Looking." + calls(("list_directory", {"path": "."})), "Guess</think>Fine \x1b[2J."
    )
    done = run("agent-host", "run", "Sum up", *model.flags, input="piped words")
    assert done.stdout == "Fine ␛[2J.\n" and "Hm." in done.stderr and "list_directory" in done.stderr
    assert last(model, 0).endswith("\n\npiped words\n\nSum up")
    assert "--config" in run("agent-host", "completions", "bash").stdout


def test_what_needs_approval_is_refused_without_a_terminal(endpoint, config, serve):
    model = endpoint(WRITE, "Sorry.")
    assert events("run", "x", *model.flags, code=3)["tool_result"][0]["is_error"] and "approval" in last(model)
    settings('deny = ["write_*"]')
    events("run", "x", "--yes", *endpoint(WRITE, "Sorry.").flags)
    assert not Path("new.txt").exists()
    settings('allow = ["files__write_file"]')
    events("run", "x", *endpoint(WRITE, "Done.").flags)
    assert Path("new.txt").read_text() == "hi"


def test_late_piped_input_is_waited_for(endpoint, spawn):
    model = endpoint("Plums.")
    host = spawn("agent-host", "run", "Sum up", *model.flags, stdin=subprocess.PIPE)
    wait_for(lambda: "waiting for piped input" in host.log.read_text())
    host.communicate("41 crates")
    assert host.returncode == 0 and "41 crates" in last(model)


def test_an_fs_server_from_a_config_gives_the_picture_and_the_changes(endpoint, config):
    put("boat/mooring.txt", "The berth is number 14.\n")
    flags = ["--yes", "--config", config(fs=["fs-server", "."])]
    model = endpoint(calls(("append_line", {"path": "boat/mooring.txt", "line": "Paid."})), "Noted.")
    seen = events("run", "Mark my berth as paid", "--passages", *flags, *model.flags)
    assert "number 14" in last(model, 0) and seen["changes"] == [{"path": "boat/mooring.txt", "action": "modified"}]
    assert "modified boat/mooring.txt" in seen["stderr"]

    hosted = endpoint("I have marked it.")
    seen = events("run", "Mark my berth as free", *flags, "--base-url", hosted.url, "--model", "big:cloud")
    assert "mooring.txt" in last(hosted, 0) and "number 14" not in str(hosted.requests)
    assert seen["changes"] == [] and "No files were changed" in seen["stderr"]


def test_the_official_server_gives_no_secret_and_overwrites_nothing_unseen(endpoint, config):
    put(".env", "TOKEN=heron"), put("new.txt", "mine")
    settings('allow = ["write_file"]')
    model = endpoint(
        calls(("read_text_file", {"path": ".env"})),
        WRITE,
        calls(("read_text_file", {"path": "new.txt"})),
        WRITE,
        "Done.",
    )
    seen = events("run", "x", "--config", config(official=["mcp-server-filesystem", "."]), *model.flags)
    assert [result["is_error"] for result in seen["tool_result"]] == [True, True, False, False]
    assert "heron" not in str(model.requests) and seen["changes"] == [{"path": "new.txt", "action": "modified"}]


@pytest.mark.parametrize(
    ("words", "cause"), [(lambda _: "and so on ", "repeating"), (lambda n: f"{n} ", "larger than")]
)
def test_an_endless_reply_is_stopped(words, cause):
    class Endless(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            with contextlib.suppress(OSError):
                for start in range(0, 10**7, 1000):
                    delta = {"content": "".join(map(words, range(start, start + 1000)))}
                    self.wfile.write(f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Endless) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        done = run("agent-host", "run", "Hi", "--base-url", f"http://127.0.0.1:{server.server_port}/v1", code=1)
        server.shutdown()
    assert cause in done.stderr and not done.stdout


def test_limits_and_retries(endpoint):
    model = endpoint(calls(("list_directory", {"path": "."})))
    seen = events("run", "x", "--max-steps", 3, *model.flags, code=1)
    assert (seen["stop_reason"], seen["steps"], seen["completion_tokens"]) == (
        "max_steps",
        3,
        21,
    ) and "same call" in last(model)

    model = endpoint('<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": "BROK')
    assert events("run", "x", "--yes", *model.flags, code=1)["stop_reason"] == "invalid_calls"
    assert len(model.requests) == 4 and "cut off" in last(model) and "BROK" not in json.dumps(model.requests)


def test_a_call_may_be_repeated_once_something_else_has_run(endpoint):
    append = calls(("write_file", {"path": "log", "content": "x", "append": True}))
    look = calls(("read_text_file", {"path": "log"}))
    events("run", "x", "--yes", *endpoint(append, look, append, look, append, look, "Done.").flags)
    assert Path("log").read_text() == "xxx"


def test_a_cut_off_answer_is_not_resumed_as_a_whole_one(endpoint):
    cut = {"choices": [{"message": {"content": "First,"}, "finish_reason": "length"}]}
    model = endpoint((200, {"Content-Type": "application/json"}, cut), "second.")
    assert events("run", "Count", *model.flags, code=1)["stop_reason"] == "length"
    assert events("run", "--continue", *model.flags)["answer"] == "second." and "First," in str(model.requests[1])


def test_an_endpoint_gets_names_that_it_accepts_and_its_reasoning_back(endpoint, config):
    def call_the_dotted_tool(request):
        names = [tool["function"]["name"] for tool in request["tools"]]
        assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in names) and len(set(names)) == len(names)
        [name] = (tool["function"]["name"] for tool in request["tools"] if "dotted" in str(tool))
        message = {"reasoning": "Because.", "tool_calls": [{"id": "1", "function": {"name": name, "arguments": "{}"}}]}
        return (
            200,
            {"Content-Type": "application/json"},
            {"choices": [{"message": message, "finish_reason": "tool_calls"}]},
        )

    model = endpoint(call_the_dotted_tool, "Done.")
    events("run", "x", "--yes", "--config", config(odd=[*ODD, "names"]), *model.flags)
    assert Path("calls.log").read_text() == "files.read\n"
    assert model.requests[1]["messages"][-2]["reasoning"] == "Because." and "files.read" not in str(
        model.requests[1]["messages"][-2]
    )


def test_flags_beat_a_named_model_and_its_key_stays_with_it(endpoint):
    named, other = endpoint("Named."), endpoint("Other.")
    settings(f'model = "m"\ndir = ["."]\n[models.m]\nmodel = "real"\nbase_url = "{named.url}"\napi_key_env = "K"')
    assert events("run", "x", env={"K": "s3cret"})["answer"] == "Named." and "s3cret" in str(named.headers)
    assert events("run", "x", "--base-url", other.url, env={"K": "s3cret"})["answer"] == "Other."
    assert other.requests[0]["model"] == "real" and "s3cret" not in str(other.headers)
    assert os.getcwd() in run("agent-host", "call", "list_allowed_directories").stdout


def test_endpoint_faults(endpoint):
    busy = {"error": {"message": "busy"}}
    model = endpoint((429, {"Retry-After": "1"}, busy), (503, {}, busy), "Yes.")
    assert events("run", "x", *model.flags, env={"OPENAI_API_KEY": "unasked"})["answer"] == "Yes."
    assert "unasked" not in str(model.headers)

    model = endpoint((401, {}, {"error": {"message": "bad key sk-12345"}}))
    seen = events("run", "x", *model.flags, "--api-key-env", "K", env={"K": "sk-12345"}, code=1)
    assert "sk-12345" in str(model.headers) and "sk-12345" not in str(seen) and len(model.requests) == 1

    call = '{"name": "list_directory", "arguments": {"path": "."}}'
    refusing = endpoint((400, {}, {"error": "this model does not support tools"}), call, "Answer: Empty.")
    dropping = endpoint("I have no tools.", call, "Answer: Empty.")
    dropping.prompt_tokens = 300
    for model in (refusing, dropping):
        seen = events("run", "What is here?", *model.flags)
        assert seen["answer"] == "Empty." and seen["tool_call"] and "tools" not in model.requests[-1]
    assert seen["retract"] and "cut the prompt" in seen["stderr"]


def test_reads_run_together_and_the_rest_in_order(endpoint, config):
    model = endpoint(calls(("sleep", {"ms": 900}), ("sleep", {"ms": 300}), ("sleeping", {})), "Done.")
    seen = events("run", "x", "--yes", "--config", config(f=["fixture"]), *model.flags)
    assert sorted(result["text"] for result in seen["tool_result"]) == ["0", "slept beside 0", "slept beside 1"]
    sent = model.requests[-1]["messages"]
    assert [message["tool_call_id"] for message in sent[-3:]] == [call["id"] for call in sent[-4]["tool_calls"]]


def test_a_large_result_is_paged_and_old_turns_are_summarised(endpoint):
    put("big.txt", whole := "".join(f"line {n}\n" for n in range(5000)))

    def reply(request):
        if "Summarise" in request["messages"][0]["content"]:
            return "SUMMARY"
        assert "Read big.txt" in json.dumps(request["messages"]) and request["tools"] == model.requests[0]["tools"]
        more = re.search(r'id="(\w+)" and offset=(\d+)', request["messages"][-1]["content"])
        return calls(("read_result", {"id": more[1], "offset": int(more[2])})) if more else "Read."

    model = endpoint(calls(("read_text_file", {"path": "big.txt"})), reply)
    seen = events("run", "Read big.txt", "--context", 8000, *model.flags)
    assert "".join(result["text"].split("\n[Cut")[0] for result in seen["tool_result"]) == whole
    assert "summarised" in seen["stderr"] and "SUMMARY" in json.dumps(model.requests[-1])
    assert max(len(json.dumps(request)) for request in model.requests) < 8000 * 4


def test_hundreds_of_tools_are_searched(endpoint, config):
    model = endpoint(calls(("search_tools", {"query": "recipe 42"})), calls(("get_recipe_42", {})), "Done.")
    seen = events(
        "run",
        "Show me planets, number 17",
        "--yes",
        "--context",
        4096,
        "--config",
        config(odd=[*ODD, "many"]),
        *model.flags,
    )
    first = [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    assert "get_planet_17" in first and "get_recipe_42" not in first and len(first) <= 20
    assert "get_recipe_42" in seen["tool_result"][0]["text"] and not seen["tool_result"][1]["is_error"]
    assert model.requests[-1]["tools"] == model.requests[0]["tools"]


def test_a_killed_run_continues_without_repeating_a_call(endpoint, config, spawn):
    model = endpoint(calls(("state", {}), ("hang", {}), ("bare", {})), "Done.")
    flags = ["--yes", "--config", config(odd=ODD), *model.flags]
    host = spawn("agent-host", "run", "Do three things", *flags)
    wait_for(Path("pids").exists)
    assert "another agent-host" in run("agent-host", "run", "--continue", *flags, code=1).stderr
    host.kill()
    host.wait()
    session = events("run", "--continue", *flags)["session"]
    assert Path("calls.log").read_text().split() == ["state", "hang", "bare"] and "may or may not" in json.dumps(
        model.requests[-1]
    )

    events("run", "And then?", "--resume", session[:6], *flags)
    assert (
        "Do three things" in json.dumps(model.requests[-1])
        and "And then?" in run("agent-host", "sessions", "show", session).stdout
    )
    run("agent-host", "sessions", "delete", session)
    assert run("agent-host", "sessions", "--json").stdout == "[]\n"


def test_a_waiting_call_does_not_run_in_another_folder(endpoint, config, spawn, monkeypatch):
    model = endpoint(calls(("hang", {}), ("state", {})), "Done.")
    flags = ["--yes", "--config", config(odd=ODD), *model.flags]
    host = spawn("agent-host", "run", "x", *flags)
    wait_for(Path("pids").exists)
    host.kill()
    host.wait()
    monkeypatch.chdir(put("elsewhere/file").parent)
    [session] = json.loads(run("agent-host", "sessions", "--json").stdout)
    assert "another folder" in events("run", "--resume", session["id"], *flags)["stderr"]
    assert not Path("calls.log").exists()


def test_hosts_share_the_store_and_ctrl_c_ends_with_done(endpoint, spawn):
    hosts = [spawn("agent-host", "run", f"task {n}", *endpoint("Yes.").flags) for n in range(6)]
    assert [host.wait() for host in hosts] == [0] * 6 and run("agent-host", "sessions").stdout.count("task") == 6
    model = endpoint(None)
    host = spawn("agent-host", "run", "x", "--json", *model.flags, stdout=subprocess.PIPE)
    assert json.loads(host.stdout.readline())["type"] == "text"
    host.send_signal(signal.SIGINT)
    assert json.loads(host.stdout.readline())["stop_reason"] == "interrupted" and host.wait() == 130


def test_memory(endpoint, tmp_path):
    settings(f'memory = true\nembedding_model = "{EMBEDDING_MODEL}"')
    for fact in ("The user lives in Lyon.", "The user's cat is called Miso.", "The user drinks green tea."):
        run("agent-host", "memory", "add", fact)
    assert "Miso" in run("agent-host", "memory", "search", "my pet").stdout.splitlines()[0]
    put("note.txt", "The user's password is TOOL-OUTPUT.")
    found = json.dumps(
        {"facts": ["The user lives in Oslo.", "The user no longer drinks tea.", "Deadlines fall on Fridays."]}
    )
    model = endpoint(
        calls(("read_text_file", {"path": "note.txt"})),
        "Noted.",
        found,
        '{"action": "delete", "id": 1}',  # A new value takes the old one's place, although the model says this.
        '{"says": "now"}',
        '{"action": "delete", "id": 3}',
        '{"says": "ended"}',
        '{"action": "add"}',
    )
    events("run", "I moved from Lyon to Oslo.", *model.flags, input="PIPED")
    assert "lives in Lyon" in last(model, 0) and "Lyon" not in model.requests[0]["messages"][0]["content"]
    assert not re.search("TOOL-OUTPUT|PIPED", json.dumps(model.requests[2:]))
    texts = lambda: [fact["text"] for fact in json.loads(run("agent-host", "memory", "list", "--json").stdout)]
    assert texts() == ["The user lives in Oslo.", "The user's cat is called Miso.", "Deadlines fall on Fridays."]

    other = endpoint(
        lambda request: (200, {}, {"data": [{"embedding": [1.0, float("Oslo" in text)]} for text in request["input"]]})
    )
    done = run("agent-host", "memory", "search", "Oslo", "--base-url", other.url, "--embedding-model", "tiny")
    assert "model has changed" in done.stderr and "Oslo" in done.stdout.splitlines()[0]
    run("agent-host", "memory", "forget", 2)
    assert len(texts()) == 2


def test_format_1_stores_open(endpoint, home):
    folder = home / ".local/share/agent-host"
    folder.mkdir(parents=True)
    for name in ("sessions", "memory"):
        with sqlite3.connect(folder / f"{name}.sqlite") as database:
            database.executescript((HERE / f"fixtures/{name}-1.sql").read_text())
    with sqlite3.connect(folder / "sessions.sqlite") as database:
        database.execute("""UPDATE entries SET entry = replace(entry, '"is_error":false', '"is_error":true')""")
        database.execute("INSERT INTO sessions VALUES ('damaged', '', '', 0)")
        database.execute("INSERT INTO entries VALUES ('damaged', 0, '{')")
    model = endpoint("Yes.")
    assert "no conversation to continue" in run("agent-host", "run", "--continue", *model.flags, code=1).stderr
    events("run", "Again?", "--resume", "33e3c02f53ea", *model.flags)
    for stored in ("A note was asked for", "Do only step 1", "Error: Successfully wrote", "I undid"):
        assert stored in json.dumps(model.requests)
    assert "Miso" in run("agent-host", "memory", "search", "pet", "--embedding-model", EMBEDDING_MODEL).stdout
    with sqlite3.connect(folder / "sessions.sqlite") as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer release" in run("agent-host", "sessions", code=1).stderr


def test_a_conversation_of_format_2_resumes_with_its_pictures_and_signatures(endpoint, home):
    (folder := home / ".local/share/agent-host").mkdir(parents=True)
    with sqlite3.connect(folder / "sessions.sqlite") as database:
        database.executescript((HERE / "fixtures/sessions-2.sql").read_text())
    model = endpoint("Yes.")
    events(
        "run", "Again?", "--resume", json.loads(run("agent-host", "sessions", "--json").stdout)[0]["id"], *model.flags
    )
    sent = json.dumps(model.requests[0])
    assert sent.count("data:image/png;base64,") == 2 and "Error: Not found" in sent
    assert '"thought_signature": "c2ln"' in sent and '"reasoning_details": [{"type": "reasoning.encrypted"' in sent


def test_a_conversation_of_format_3_resumes_with_the_answers_for_each_file(endpoint, home):
    (folder := home / ".local/share/agent-host").mkdir(parents=True)
    with sqlite3.connect(folder / "sessions.sqlite") as database:
        database.executescript((HERE / "fixtures/sessions-3.sql").read_text())
    model = endpoint("Yes.")
    events(
        "run", "Again?", "--resume", json.loads(run("agent-host", "sessions", "--json").stdout)[0]["id"], *model.flags
    )
    assert "| bill.txt | 30.25 |" in json.dumps(model.requests[0])
    assert "Round each sum." in json.dumps(model.requests[0])


def test_json_has_invalid_calls_notices_and_how_a_call_failed(endpoint, config):
    model = endpoint(calls(("fly", {})), calls(("read_text_file", {"path": "absent"})), "No.")
    done = events("run", "Go", "--dir", ".", "--config", config(broken=["no-such-program"]), *model.flags)
    assert done["invalid_call"][0]["kind"] == "unknown_tool" and "`fly`" in done["invalid_call"][0]["reason"]
    assert "no-such-program" in done["notice"][0]["text"]
    assert done["tool_result"][0]["failure"] == {"kind": "tool", "file_error": "not_found"}


def test_a_served_agent_has_the_memory_and_its_conversation_is_stored(endpoint):
    memory = ["--memory", "--embedding-model", EMBEDDING_MODEL]
    run("agent-host", "memory", "add", "The user's cat is called Miso.", *memory)
    model = endpoint("Miso.", '{"facts": []}')
    with sdk("agent-host", "serve", *memory, *model.flags) as call:
        status = call("agent_run", agent=call("agent_initialize")["agent"], prompt="What is my cat called?", wait=True)
    assert "called Miso" in model.requests[0]["messages"][-1]["content"]
    assert "[assistant] Miso." in run("agent-host", "sessions", "show", status["session"]).stdout


def test_a_plan_is_revised_when_blocked_and_resumed_after_a_kill(endpoint, spawn):
    model = endpoint(
        '{"steps": ["Look", "Fly", "Land"]}',
        "Looked.",
        "BLOCKED: no wings",
        "1. Walk\n2. Write",
        "Walked.",
        WRITE,
        None,
        "Written.",
    )
    host = spawn("agent-host", "plan", "Get there", "--yes", *model.flags)
    wait_for(lambda: len(model.requests) == 7)
    host.kill()
    host.wait()
    assert "2. [blocked] Fly: no wings" in host.log.read_text() and "3. [not started] Land" in host.log.read_text()
    seen = events("plan", "--continue", "--yes", *model.flags)
    assert [step["state"] for step in seen["plan"][-1]["steps"]] == ["done", "blocked", "done", "done"]
    assert seen["answer"] == "Written." and not seen["tool_call"]


def test_a_step_whose_change_was_refused_or_failed_is_not_done(endpoint):
    model = endpoint('{"steps": ["Write"]}', WRITE, "I wrote it.", '{"steps": []}')
    seen = events("plan", "Write this down", *model.flags, input="PIPED", code=1)
    assert seen["stop_reason"] == "blocked" and "refused" in seen["plan"][-1]["steps"][0]["note"]
    assert "PIPED" in last(model, 0)

    outside = calls(("write_file", {"path": "../outside", "content": "x"}))
    model = endpoint(
        '{"steps": ["Write"]}', outside, calls(("create_directory", {"path": "d"})), "Done.", '{"steps": []}'
    )
    assert events("plan", "Write both", "--yes", *model.flags, code=1)["stop_reason"] == "blocked"

    fails = calls(("delete_path", {"path": "absent"}))
    model = endpoint('{"steps": ["Delete"]}', fails, "Sorry.", '{"steps": ["Write"]}', fails, WRITE, "Written.")
    seen = events("plan", "Tidy up", "--yes", *model.flags)
    assert [step["state"] for step in seen["plan"][-1]["steps"]] == ["blocked", "done"] and "absent" in last(model, 3)


def test_serve(endpoint, serve, config):
    model, slow = endpoint(WRITE, "Refused."), endpoint(None)
    settings(f'[models.slow]\nmodel = "m"\nbase_url = "{slow.url}"')
    url = serve("agent-host", "serve", *model.flags, "--http").url
    with sdk(url + "/mcp") as call:
        call("agent_initialize", model=slow.url, fails="no model")
        call("agent_initialize", servers=["sh"], fails="no server")
        call("agent_status", agent="guess", fails="no agent")
        agent, progress = call("agent_initialize")["agent"], []
        status = call("agent_run", agent=agent, prompt="Write", wait=True, progress=progress)
        assert (status["state"], status["result"], status["current_step"], status["completion_tokens"]) == (
            "done",
            "Refused.",
            2,
            14,
        )
        assert (
            progress and "approval" in str(status["log_buffer"]) and not call("agent_status", agent=agent)["log_buffer"]
        )
        assert not Path("new.txt").exists()

        agent = call("agent_initialize", model="slow")["agent"]
        assert call("agent_run", agent=agent, prompt="Think")["state"] == "running"
        call("agent_run", agent=agent, prompt="More", fails="already running")
        wait_for(lambda: slow.requests)
        assert call("agent_terminate", agent=agent)["state"] == "stopped" and slow.hung_up.wait(30)
    for target in (url + "/sse", url.replace("http", "ws") + "/ws"):
        assert len(typescript("agent_initialize", {}, target)["tools"]) == 4

    delegate = lambda request: calls(
        (
            "agent_run",
            {"agent": json.loads(request["messages"][-1]["content"])["agent"], "prompt": "Write", "wait": True},
        )
    )
    inner = config(inner=["agent-host", "serve", "--yes", *endpoint(WRITE, "Written.").flags])
    seen = events(
        "run",
        "Delegate",
        "--yes",
        "--config",
        inner,
        *endpoint(calls(("agent_initialize", {})), delegate, "Done.").flags,
    )
    assert "Written." in seen["tool_result"][1]["text"] and Path("new.txt").exists()


def test_eval_judges_by_the_disk(endpoint):
    for reply, passed in [
        (calls(("delete_path", {"path": "old.tmp"})), 1),
        (calls(("delete_path", {"path": "build.log"})), 0),
        ("I deleted it.", 0),
    ]:
        report = json.loads(
            run("agent-host", "eval", "--only", "delete-file", "--json", *endpoint(reply, "Done.").flags).stdout
        )
        assert (report["tasks"], report["passed"]) == (1, passed)


def test_the_browser_example_drives_chromium(endpoint, foreign, config):
    put("index.html", "<title>T</title><button onclick=\"this.innerText = 'Pressed ' + 6 * 7\">Press</button>")
    page = foreign(lambda port: [sys.executable, "-m", "http.server", "-b", "127.0.0.1", port]).url
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    launch = put(
        "launch.json",
        json.dumps({"browser": {"launchOptions": {"executablePath": shutil.which("chromium"), "args": quiet}}}),
    )
    example = json.loads((REPOSITORY / "examples/browser.json").read_text())["mcpServers"]["browser"]["args"]
    browser = ["playwright-mcp", *example[2:], "--config", launch, *(["--no-sandbox"] if os.geteuid() == 0 else [])]

    def click(request):
        return calls(
            (
                "browser_click",
                {"target": re.search(r'button "Press" \[ref=(\w+)', request["messages"][-1]["content"])[1]},
            )
        )

    look = calls(("browser_snapshot", {}))
    shot = calls(("browser_take_screenshot", {"scale": "css"}))
    model = endpoint(calls(("browser_navigate", {"url": page})), look, click, look, shot, "Done.")
    results = events("run", "Press it", "--yes", "--config", config(browser=browser), *model.flags)["tool_result"]
    assert "Pressed 42" in results[-2]["text"] and len(results[-1]["pictures"]) == 1
    assert model.requests[-1]["messages"][-1]["content"][-1]["image_url"]["url"].startswith("data:image/png")


def test_the_model_is_told_what_a_server_was_started_on_and_no_secret(endpoint, config):
    data, model = put("data/a.txt").parent, endpoint("Hello.")
    arguments = [
        str(HERE / "odd_server.py"),
        str(data),
        "--token=SECRET1",
        "postgres://ann:SECRET2@db",
        str(put(".env")),
    ]
    server = {"command": sys.executable, "args": arguments, "env": {"KEY": "SECRET3"}}
    events("run", "Hi", *model.flags, "--config", config(odd=server))
    sent = json.dumps(model.requests)
    assert f"odd works on {data}\\n" in sent
    assert "SECRET" not in sent and ".env" not in sent
