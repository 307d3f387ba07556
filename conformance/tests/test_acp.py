"""`agent-host acp`, through the protocol's official Python client."""

import asyncio
import base64
import io
import json
from pathlib import Path

import acp
import pytest
from acp import schema
from editor import Editor, new, say
from PIL import Image
from support import BIN, TOOL_MODEL, calls, put


def test_an_edit_a_command_and_their_undo_in_a_session_that_is_loaded_again(endpoint):
    file = put("a.txt", "one\n")
    put("AGENTS.md", "Be brief.")
    edit = calls(("edit_file", {"path": "a.txt", "edits": [{"oldText": "one", "newText": "two"}]}))
    model = endpoint(
        edit, edit, calls(("run_command", {"command": "cat a.txt | tee b.txt"})), "<think>Hm</think>Checked."
    )
    picture = io.BytesIO()
    Image.new("RGB", (40, 40)).save(picture, "PNG")
    notes = schema.EmbeddedResourceContentBlock(
        type="resource", resource={"uri": "file:///elsewhere/n.md", "text": "quince"}
    )

    async def work():
        editor = Editor("no", "once", "always")
        async with editor.agent(*model.flags, "--without", "recovery") as agent:
            session = await new(agent)
            image = schema.ImageContentBlock(
                type="image", data=base64.b64encode(picture.getvalue()).decode(), mime_type="image/png"
            )
            assert await say(agent, session, "Change it", image, notes) == "end_turn"
        assert all(part in json.dumps(model.requests[0]) for part in ("data:image/", "quince", "Be brief."))
        diff = {"type": "diff", "path": str(file), "oldText": "one", "newText": "two"}
        assert editor.questions[0]["content"] == [diff] and "tee b.txt" in str(editor.questions[2])
        ends = [update for update in editor.calls("tool_call_update") if update["status"] != "in_progress"]
        assert [end["status"] for end in ends] == ["failed", "completed", "completed"] and ends[1]["content"] == [diff]
        assert [call["kind"] for call in editor.calls()] == ["edit", "edit", "execute"]
        assert (
            editor.text("agent_thought_chunk") == "Hm"
            and "AGENTS.md" in editor.text()
            and "created b.txt" in editor.text()
        )
        assert "undo" in str(editor.of("available_commands_update")) and Path("b.txt").read_text() == "two\n"

        later = Editor()
        async with later.agent(*model.flags) as agent:
            for _ in range(2):
                await agent.load_session(cwd=str(Path.cwd()), session_id=session, mcp_servers=[])
            await say(agent, session, "/undo")
        assert (
            later.text("user_message_chunk").startswith("Change it")
            and len(later.calls()) == 6
            and "Checked." in later.text()
        )
        assert file.read_text() == "one\n" and not Path("b.txt").exists()

    asyncio.run(work())


def test_sessions_have_their_own_folders_and_servers_and_stop_alone(endpoint):
    put("one/pear.txt")
    put("two/plum.txt")
    model = endpoint(None, "Here.")
    server = schema.McpServerStdio(name="py", command=str(BIN / "python-server"), args=["--dir", "."], env=[])

    async def work():
        editor = Editor()
        async with editor.agent(*model.flags) as agent:
            one, two = await new(agent, "one", [server]), await new(agent, "two")
            stalled = asyncio.create_task(say(agent, one, "Wait"))
            while "Well" not in editor.text():
                await asyncio.sleep(0.02)
            assert await say(agent, two, "Look") == "end_turn" and not stalled.done()
            await agent.cancel(session_id=one)
            assert await stalled == "cancelled" and await say(agent, one, "Again") == "end_turn"
            for bad in (say(agent, "none", "Hi"), say(agent, one, " "), agent.new_session(cwd="one", mcp_servers=[])):
                with pytest.raises(acp.RequestError):
                    await bad
        first, second = (json.dumps(request) for request in model.requests[:2])
        assert "pear" in first and "python_execute" in first and "plum" in second and "python_execute" not in second

    asyncio.run(work())


def test_a_plan_is_shown_as_it_goes(endpoint):
    model = endpoint(json.dumps({"steps": ["Greet", "Part"]}), "Hello.", "Bye.")

    async def work():
        editor = Editor()
        async with editor.agent(*model.flags) as agent:
            assert await say(agent, await new(agent), "/plan Be polite") == "end_turn"
        states = [[entry["status"] for entry in plan["entries"]] for plan in editor.of("plan")]
        assert ["completed", "in_progress"] in states and states[-1] == ["completed", "completed"]

    asyncio.run(work())


def test_a_real_model_lists_a_folder():
    put("src/quince.rs")

    async def work():
        editor = Editor()
        flags = [
            "--model",
            TOOL_MODEL,
            "--temperature",
            0,
            "--max-tokens",
            60,
            "--max-steps",
            1,
            "--without",
            "picture",
        ]
        async with editor.agent(*flags, "--without", "examples") as agent:
            assert await say(agent, await new(agent), "List the directory src") == "max_turn_requests"
        assert "quince.rs" in str(editor.of("tool_call_update"))

    asyncio.run(work())
