"""An editor's sessions: their start, their options, their questions and their end."""

import asyncio
import json
import os
from pathlib import Path

import acp
import pytest
from acp import schema
from editor import Editor, new, say
from support import BIN, CHAT_MODEL, calls, put


def in_editor(editor, flags, work):
    async def whole():
        async with editor.agent(*flags) as agent:
            await work(agent)

    asyncio.run(whole())


def test_a_session_is_answered_before_its_model_is_downloaded_and_the_download_shows(hub, monkeypatch):
    for name, value in hub.env.items():
        monkeypatch.setenv(name, value)
    editor = Editor()

    async def work(agent):
        session = await new(agent)
        assert len(hub.ranges) < 6
        with pytest.raises(acp.RequestError, match="not a GGUF"):
            await say(agent, session, "Hello")

    in_editor(editor, ["--model", "some/model:m.gguf"], work)
    assert any(title.startswith("downloading m.gguf") and "300.00 kB" in title for title in editor.progress())


def test_a_long_prompt_and_a_summary_show_as_progress_and_the_tokens_as_usage():
    editor = Editor()

    async def work(agent):
        session = await new(agent)
        await say(agent, session, "Read this list. " + " ".join(f"Barge {number}." for number in range(50)))
        await say(agent, session, "Say OK.")
        await say(agent, session, "/compact")

    plain = ["--profile", "large", "--config", put("../none.json", '{"mcpServers": {}}')]
    in_editor(editor, ["--model", CHAT_MODEL, "--context", 4096, "--max-tokens", 4, *plain], work)
    assert any("reading the prompt" in title for title in editor.progress())
    assert any("summarising" in title for title in editor.progress())
    ends = {update["toolCallId"]: update.get("status") for update in editor.updates if "toolCallId" in update}
    assert set(ends.values()) == {"completed"}
    first = editor.of("usage_update")[0]
    assert 200 < first["used"] < first["size"] == 4096


def test_sessions_are_listed_resumed_closed_and_deleted(endpoint):
    model, editor, here = endpoint("Hi."), Editor(), str(Path.cwd())

    async def work(agent):
        session = await new(agent)
        await say(agent, session, "Remember the quinces")
        await agent.close_session(session_id=session)
        with pytest.raises(acp.RequestError):
            await say(agent, session, "Closed?")
        [listed] = (await agent.list_sessions(cwd=here)).sessions
        assert (listed.session_id, listed.title, listed.cwd) == (session, "Remember the quinces", here)
        assert not (await agent.list_sessions(cwd="/elsewhere")).sessions
        await agent.resume_session(session_id=session, cwd=here)
        await say(agent, session, "Go on")
        assert "quinces" in json.dumps(model.requests[-1]) and not editor.of("user_message_chunk")
        for _ in range(2):
            await agent.delete_session(session_id=session)
        assert not (await agent.list_sessions()).sessions

    in_editor(editor, model.flags, work)


def test_sessions_that_are_never_closed_hold_few_descriptors_and_wake_with_their_permissions(endpoint):
    write = lambda name: calls(("write_file", {"path": name, "content": "x"}))
    model = endpoint(write("a"), "Done.", *["Hi."] * 12, write("b"), "Done.")
    editor = Editor("always")
    server = schema.McpServerStdio(name="f", command=str(BIN / "fixture"), args=[], env=[])

    async def work(agent):
        first = await new(agent)
        await say(agent, first, "Write a")
        for number in range(300):
            session = await new(agent, servers=[server] * (number < 12))
            if number < 12:
                await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text="Hi")])
        await say(agent, first, "Write b")
        assert len(os.listdir(f"/proc/{editor.process.pid}/fd")) < 100

    in_editor(editor, model.flags, work)
    assert Path("b").exists() and len(editor.questions) == 1
    assert "Write a" in json.dumps(model.requests[-1])


def test_the_model_and_the_network_are_options(endpoint, home):
    first, second = endpoint("First."), endpoint(calls(("run_command", {"command": "true"})), "Second.")
    put(home / ".config/agent-host/config.toml", f"[models.other]\nmodel = 'm'\nbase_url = '{second.url}'\n")
    editor = Editor("once")

    async def work(agent):
        opened = await agent.new_session(cwd=str(Path.cwd()), mcp_servers=[])
        session = opened.session_id
        assert {option.id: option.current_value for option in opened.config_options} == {
            "model": "scripted",
            "network": "off",
        }
        await say(agent, session, "One")
        await agent.set_config_option("model", session, "other")
        options = (await agent.set_config_option("network", session, "on")).config_options
        assert [option.current_value for option in options] == ["other", "on"]
        await say(
            agent,
            session,
            "Two",
            schema.EmbeddedResourceContentBlock(type="resource", resource={"uri": "a:b", "text": "c"}),
        )
        await agent.set_config_option("model", session, "scripted")
        await say(agent, session, "Three")
        with pytest.raises(acp.RequestError):
            await agent.set_config_option("model", session, "/etc/passwd")

    in_editor(editor, first.flags, work)
    assert len(first.requests) == 2 and "First." in json.dumps(second.requests[0])
    assert "can send data" in str(editor.questions)


def test_a_servers_question_is_asked_in_the_editor(endpoint):
    tool = "test_input_required_result_elicitation"
    model = endpoint(calls((tool, {})), "Done.")
    editor = Editor({"name": "heron"}, elicitation={"form": {}})
    server = schema.McpServerStdio(name="f", command=str(BIN / "fixture"), args=[], env=[])

    async def work(agent):
        await say(agent, await new(agent, servers=[server]), "Ask")

    in_editor(editor, [*model.flags, "--allow", tool], work)
    [(message, form)] = editor.forms
    assert message == 'The server "f" asks: Give the name.' and "name" in form["requestedSchema"]["properties"]
    assert "heron" in model.requests[-1]["messages"][-1]["content"]


def test_signing_in_checks_the_model():
    editor = Editor()

    async def work(agent):
        with pytest.raises(acp.RequestError, match="cannot connect"):
            await agent.authenticate(editor.hello.auth_methods[0].id)

    in_editor(editor, ["--base-url", "http://127.0.0.1:1/v1"], work)


def test_a_line_that_is_not_utf8_is_only_a_parse_error(endpoint):
    editor = Editor()

    async def work(agent):
        editor.process.stdin.write(b'{"jsonrpc": "2.0", "method": "caf\xe9"}\n')
        assert await say(agent, await new(agent), "Hello") == "end_turn"

    in_editor(editor, endpoint("Hi.").flags, work)
