"""OpenAI's Responses API and Anthropic's Messages API: on real servers, and on scripted ones for what only the hosted have."""

import json

import pytest
from support import TOOL_MODEL, events, http, put, run

UNHELPED = ["--profile", "large", "--tool-mode", "native", "--passages=false", "--temperature", 0, "--max-tokens", 60]
READ = {"path": "a.txt"}
# Ollama takes a template only in Go's syntax.
TEMPLATE = """{{- range .Messages }}<|start_of_role|>{{ if eq .Role "tool" }}user{{ else }}{{ .Role }}{{ end }}<|end_of_role|>
{{- if eq .Role "tool" }}<tool_response>{{ .Content }}</tool_response>{{ else }}{{ .Content }}{{ end }}
{{- if eq .Role "system" }}
You can call these functions:
<tools>{{ range $.Tools }}
{"type": "function", "function": {{ json .Function }}}{{ end }}
</tools>
For each call, return a JSON object with its name and arguments within <tool_call></tool_call> tags.{{ end }}
{{- if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}
</tool_call>{{ end }}<|end_of_text|>
{{ end }}<|start_of_role|>assistant<|end_of_role|>"""


def refusal(message, status=400, **more):
    return status, {}, {"error": {"message": message, **more}}


def stream(*all_events):
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in all_events)
    return 200, {"Content-Type": "text/event-stream"}, text.encode()


def response(*items, text=""):
    usage = {"input_tokens": 9000, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 8000}}
    return stream(
        {"type": "response.reasoning_summary_text.delta", "delta": "Hm."},
        {"type": "response.output_text.delta", "delta": text},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {"usage": usage}},
    )


def message(*blocks, stop="end_turn"):
    """Each block is its start, and then its deltas."""
    usage = {"input_tokens": 100, "cache_read_input_tokens": 8000, "cache_creation_input_tokens": 900}
    all_events = [{"type": "message_start", "message": {"usage": usage}}, {"type": "ping"}]
    for index, (start, *deltas) in enumerate(blocks):
        all_events.append({"type": "content_block_start", "index": index, "content_block": start})
        all_events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        all_events.append({"type": "content_block_stop", "index": index})
    end = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 9}}
    return stream(*all_events, end, {"type": "message_stop"})


SEALED = {"type": "reasoning", "summary": [], "encrypted_content": "sealed"}
CALL = {
    "type": "function_call",
    "id": "fc_1",
    "call_id": "call_1",
    "name": "read_text_file",
    "arguments": json.dumps(READ),
}
SAID = ({"type": "text", "text": ""}, {"text": "One."})


def thinks_and_reads(signature, path="a.txt"):
    thought = (
        {"type": "thinking", "thinking": ""},
        {"thinking": "Low "},
        {"thinking": "tide."},
        {"signature": signature},
    )
    start = {"type": "tool_use", "id": f"toolu_{signature}", "name": "read_text_file", "input": {}}
    return message(thought, (start, {"partial_json": '{"path":'}, {"partial_json": f'"{path}"}}'}), stop="tool_use")


def at(model, api):
    put("a.txt", "one")
    return ["--base-url", f"{model.url}/{api}", "--model", "m"]


@pytest.mark.conda
@pytest.mark.parametrize("server", ["llama-server", "ollama"])
def test_a_real_server_gets_the_same_conversation_through_each_api(server, llama_server, foreign, config):
    if server == "ollama":
        settings = lambda port: {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_CONTEXT_LENGTH": "8192"}
        url = foreign(lambda port: ["ollama", "serve"], settings).url
        modelfile = put("../Modelfile", f'FROM {TOOL_MODEL}\nTEMPLATE """{TEMPLATE}"""\n')
        run("ollama", "create", "m", "-f", modelfile, env={"OLLAMA_HOST": url})
    else:
        url = llama_server("--jinja", "-c", 8192, model=TOOL_MODEL).url
    put("quince.txt", "The jam needs four quinces.\n")
    reader = config(files={"command": "fs-server", "args": ["."], "includeTools": ["read_text_file"]})

    def converse(api):
        flags = ["--base-url", f"{url}/v1/{api}", "--model", "m", *UNHELPED, "--config", reader]
        seen = events("run", *flags, "Read the file quince.txt.")
        calls = [(call["name"], call["arguments"]) for call in seen["tool_call"]]
        return calls, seen["answer"], seen["prompt_tokens"], seen["notice"]

    through_chat = converse("chat/completions")
    assert through_chat[0][0][0] == "read_text_file" and through_chat[1]
    assert converse("responses") == through_chat
    assert converse("messages") == through_chat


def test_responses_carries_reasoning_between_steps_and_stores_nothing(endpoint):
    phase = {"type": "message", "phase": "commentary"}
    model = endpoint(response(SEALED | {"id": "rs_1"}, phase, CALL, text="I look."), response(text="One."))
    seen = events("run", "Read a.txt", *at(model, "responses"), "--seed", 1)
    assert (seen["answer"], seen["cached_tokens"], seen["reasoning"][0]["text"]) == ("One.", 16_000, "Hm.")
    last = model.requests[-1]
    assert (last["store"], last["include"]) == (False, ["reasoning.encrypted_content"])
    assert all(tool["strict"] is False for tool in last["tools"])
    reasoning, said, call, result = last["input"][-4:]
    assert reasoning == SEALED and said["phase"] == "commentary"
    assert (call["call_id"], "id" in call, result["call_id"], result["output"]) == ("call_1", False, "call_1", "one")
    assert [notice["text"] for notice in seen["notice"]] == ["the endpoint does not take `seed`, so it is left out"]


def test_responses_leaves_out_what_a_model_refuses(endpoint):
    def strict(body):
        if "reasoning" in body:
            return refusal(
                "Your organization must be verified to generate reasoning summaries.", param="reasoning.summary"
            )
        if "include" in body:
            return refusal("Encrypted content is not supported with this model.", param="include")
        return response(text="Hi.")

    assert events("run", "Hi", *at(endpoint(strict), "responses"))["answer"] == "Hi."


@pytest.mark.parametrize("has_responses", [True, False])
def test_an_endpoint_that_points_to_responses_is_followed_or_the_user_is_told(endpoint, has_responses):
    def hosted(body):
        if "input" in body:
            return response(text="Hi.") if has_responses else refusal("Not found", 404)
        why = "Function tools with reasoning_effort are not supported here. Please use /v1/responses instead."
        return "Hi." if body.get("reasoning_effort") == "none" else refusal(why)

    model = endpoint(hosted)
    seen = events("run", "Hi", *model.flags)
    assert seen["answer"] == "Hi." and ("input" in model.requests[-1]) == has_responses
    assert ("does not reason" in str(seen["notice"])) != has_responses


@pytest.mark.parametrize(
    ("api", "reply", "told"),
    [
        ("responses", stream({"type": "response.failed", "response": {"error": {"message": "It broke"}}}), "It broke"),
        ("responses", stream({"type": "response.output_text.delta", "delta": "Ha"}), "ended before"),
        ("messages", stream({"type": "error", "error": {"message": "Overloaded"}}), "Overloaded"),
        ("messages", message(SAID, stop="refusal"), "stopped the reply"),
    ],
)
def test_a_reply_that_fails_is_an_error(endpoint, api, reply, told):
    assert told in run("agent-host", "run", "Hi", *at(endpoint(reply), api), code=1).stderr


def test_messages_marks_the_cache_and_carries_thinking(endpoint, monkeypatch):
    monkeypatch.setenv("KEY", "sesame")
    model = endpoint(thinks_and_reads("sig"), message(SAID))
    adaptive = {"thinking": {"supported": True, "types": {"adaptive": {"supported": True}}}}
    model.pages = {"/v1/models/m": {"max_input_tokens": 200_000, "max_tokens": 64_000, "capabilities": adaptive}}
    seen = events("run", "Read a.txt", *at(model, "messages"), "--api-key-env", "KEY")
    assert (seen["answer"], seen["prompt_tokens"], seen["cached_tokens"]) == ("One.", 18_000, 16_000)
    assert {"x-api-key": "sesame", "anthropic-version": "2023-06-01"}.items() <= model.headers[0].items()
    first, last = model.requests
    assert (last["thinking"]["type"], last["max_tokens"]) == ("adaptive", 32_000)
    asked, (thought, call), [result] = (turn["content"] for turn in last["messages"])
    assert thought == {"type": "thinking", "thinking": "Low tide.", "signature": "sig"}
    assert (call["input"], result["tool_use_id"]) == (READ, "toolu_sig")
    assert all("cache_control" in block for block in (last["system"][-1], asked[-1], result))
    assert (first["tools"], first["system"], first["messages"][0]) == (
        last["tools"],
        last["system"],
        last["messages"][0],
    )


def test_thinking_whose_signature_is_refused_is_dropped_and_later_thinking_is_kept(endpoint):
    put("b.txt", "two")
    replies = iter([thinks_and_reads("stale"), thinks_and_reads("fresh", "b.txt"), message(SAID)])
    is_stale = lambda body: '"signature": "stale"' in json.dumps(body)
    model = endpoint(
        lambda body: refusal("Invalid `signature` in `thinking` block") if is_stale(body) else next(replies)
    )
    assert events("run", "Read", *at(model, "messages"), "--thinking", 2000)["answer"] == "One."
    assert len(model.requests) == 4 and '"signature": "fresh"' in json.dumps(model.requests[-1])
    assert model.requests[-1]["thinking"] == {"type": "enabled", "budget_tokens": 2000}


@pytest.mark.parametrize(
    ("api", "pages"),
    [
        ("", {"/v1/models": {"data": [{"id": "other", "context_length": 1}, {"id": "m", "context_length": 200_000}]}}),
        ("", {"/v1/models": {"data": [{"id": "served", "max_model_len": 200_000}]}}),
        ("", {"/v1/models": [{"id": "x"}, {"id": "m-1", "aliases": ["m"], "max_context_length": 200_000}]}),
        (
            "",
            {"/api/v0/models": {"data": [{"id": "m", "compatibility_type": "gguf", "loaded_context_length": 200_000}]}},
        ),
        ("messages", {"/v1/models/m": {"max_input_tokens": 200_000}}),
    ],
    ids=["OpenRouter", "vLLM", "an alias", "LM Studio", "Anthropic"],
)
def test_an_endpoint_is_asked_for_its_context(endpoint, api, pages):
    model = endpoint(message(SAID) if api else "OK")
    model.pages = pages
    assert "context of 200000 tokens" in run("agent-host", "doctor", *at(model, api)).stdout


@pytest.mark.conda
@pytest.mark.parametrize(("own", "used"), [(2048, 16_384), (20_480, 20_480)])
def test_ollamas_own_context_is_only_ever_raised(foreign, own, used):
    settings = lambda port: {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_CONTEXT_LENGTH": str(own)}
    url = foreign(lambda port: ["ollama", "serve"], settings).url
    run("ollama", "create", "m", "-f", put("../Modelfile", f"FROM {TOOL_MODEL}\n"), env={"OLLAMA_HOST": url})
    assert f"context of {used} tokens" in run("agent-host", "doctor", "--base-url", url, "--model", "m").stdout
    assert http(url + "/api/ps")[2]["models"][0]["context_length"] == used


def test_a_model_that_always_thinks_is_not_told_to_stop(endpoint):
    why = '"thinking.type.disabled" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort"'
    model = endpoint(lambda body: refusal(why) if body.get("thinking") == {"type": "disabled"} else message(SAID))
    assert events("run", "Hi", *at(model, "messages"), "--thinking", "off")["answer"] == "One."


def test_an_overflow_is_not_misread_by_the_limit_that_was_sent(endpoint):
    overflow = refusal("input length and `max_tokens` exceed context limit: 171234 + 32000 > 200000")
    model = endpoint(overflow, message(SAID))
    model.pages = {"/v1/models/m": {"max_input_tokens": 1_000_000, "max_tokens": 64_000}}
    status = run("agent-host", *at(model, "messages"), input="Hi\n/status\n", code=None).stdout
    assert "200000" in status.replace(",", "")
