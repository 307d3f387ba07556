"""Prints, as JSON, every chat template of the installed `trl` package and what Jinja2 renders with it.

The environment is the one that `transformers` documents for chat templates.
"""

import importlib.metadata
import json
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

Json = dict[str, Any]

TOOLS = json.loads((Path(__file__).parent.parent / "cases" / "tools.json").read_text(encoding="utf-8"))
RESULT = 'It said "<ok>" & 茶\nsecond line'


class Generation(Extension):
    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def tojson(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def contexts() -> Iterator[Json]:
    base = {"bos_token": "<s>", "eos_token": "</s>", "add_generation_prompt": True, "tools": None}
    system, question = {"role": "system", "content": "Be brief."}, {"role": "user", "content": " Fix l'été.txt\n"}
    answer = {"role": "assistant", "content": "Done.", "reasoning_content": "It worked."}
    yield {**base, "messages": [question]}
    yield {**base, "messages": [system, question, answer, question], "enable_thinking": False}
    yield {**base, "messages": [system, question], "tools": TOOLS, "enable_thinking": True}
    arguments = {"path": "l'été <1>.txt", "edits": [{"oldText": 'a\n"b"', "newText": "茶"}], "dryRun": True, "n": 1e-7}
    for written in (arguments, json.dumps(arguments)):
        for ids in (["a1b2c3d4e"], ["a1b2c3d4e", "f5g6h7i8j"]):
            function = {"name": "edit_file", "arguments": written}
            calls = [{"id": each, "type": "function", "function": function} for each in ids]
            results = [{"role": "tool", "tool_call_id": each, "name": "edit_file", "content": RESULT} for each in ids]
            turns = [question, {"role": "assistant", "content": "", "tool_calls": calls}, *results]
            yield {**base, "messages": turns, "tools": TOOLS}
            yield {**base, "messages": [system, *turns, answer, question], "tools": TOOLS}


def runs(template: Template) -> Iterator[Json]:
    for context in contexts():
        try:
            yield {"context": context, "text": template.render(context)}
        except (TemplateError, TypeError, AttributeError):
            continue  # This template does not take this kind of conversation.


def main() -> None:
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols, Generation]
    )
    environment.filters["tojson"] = tojson
    environment.globals.update(raise_exception=refuse, strftime_now=datetime.now().astimezone().strftime)
    folder = Path(str(importlib.metadata.distribution("trl").locate_file("trl/chat_templates")))
    report = []
    for path in sorted(folder.glob("*.jinja")):
        source = path.read_text(encoding="utf-8")
        done = list(runs(environment.from_string(source)))
        has_tools = any("second line" in run["text"] and "été <1>" in run["text"] for run in done)
        if "_training" not in path.stem:
            report.append({"name": path.stem, "source": source, "runs": done, "has_tools": has_tools})
    json.dump(report, sys.stdout)


if __name__ == "__main__":
    main()
