"""An editor, made of the Agent Client Protocol's official Python client."""

import asyncio
import contextlib
import os
from pathlib import Path

import acp
from acp import schema
from support import BIN


class Editor:
    """Keeps the updates, and gives the answers in turn."""

    def __init__(self, *answers, **capabilities):
        self.capabilities, self.unsaved, self.forms = schema.ClientCapabilities(**capabilities), {}, []
        self.answers, self.questions, self.options, self.updates = list(answers), [], [], []

    async def session_update(self, session_id, update, **_):
        self.updates.append(update.model_dump(by_alias=True, exclude_none=True))

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append(tool_call.model_dump(by_alias=True, exclude_none=True))
        self.options.append([option.option_id for option in options])
        assert self.answers[0] in self.options[-1]
        chosen = schema.AllowedOutcome(outcome="selected", option_id=self.answers.pop(0))
        return schema.RequestPermissionResponse(outcome=chosen)

    async def read_text_file(self, session_id, path, **_):
        return schema.ReadTextFileResponse(content=self.unsaved.get(Path(path)) or Path(path).read_text("utf-8-sig"))

    async def write_text_file(self, session_id, path, content, **_):
        self.unsaved[Path(path)] = content

    async def create_elicitation(self, message, mode, **_):
        self.forms.append((message, mode.model_dump(by_alias=True, exclude_none=True)))
        return schema.AcceptElicitationResponse(action="accept", content=self.answers.pop(0))

    def progress(self):
        """The titles of the calls that only show progress."""
        shown = [update for update in self.updates if update.get("toolCallId", "").startswith("progress-")]
        return [update["title"] for update in shown if "title" in update]

    def calls(self, kind="tool_call"):
        return [update for update in self.of(kind) if not update["toolCallId"].startswith("progress-")]

    def of(self, kind):
        return [update for update in self.updates if update["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"].get("text", "") for update in self.of(kind))

    @contextlib.asynccontextmanager
    async def agent(self, *flags):
        start = acp.spawn_agent_process(
            self, str(BIN / "agent-host"), "acp", *map(str, flags), env=os.environ, cwd="/", use_unstable_protocol=True
        )
        async with start as (agent, self.process):
            self.hello = await agent.initialize(protocol_version=1, client_capabilities=self.capabilities)
            yield agent


async def say(agent, session, text, *more):
    reply = await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text=text), *more])
    # The client hands each update to a task of its own.
    await asyncio.sleep(0.1)
    return reply.stop_reason


async def new(agent, folder=".", servers=()):
    return (await agent.new_session(cwd=str(Path(folder).resolve()), mcp_servers=list(servers))).session_id
