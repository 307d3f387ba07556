"""Endpoints as they really are: Ollama itself, and scripted ones that refuse what the hosted ones refuse."""

import itertools
import json
import sqlite3

import pytest
from support import CHAT_MODEL, calls, events, http, put, run

PAGE = " ".join(f"Barge {n} carried {n * 7 % 90} sacks to the mill." for n in range(290))
READ = ("read_text_file", {"path": "a.txt"})


def refusal(message, status=400, **more):
    return status, {}, {"error": {"message": message, **more}}


@pytest.fixture
def ollama(foreign):
    server = foreign(lambda port: ["ollama", "serve"], lambda port: {"OLLAMA_HOST": f"127.0.0.1:{port}"})
    modelfile = put("../Modelfile", f"FROM {CHAT_MODEL}\n")
    run("ollama", "create", "small", "-f", modelfile, env={"OLLAMA_HOST": server.url})
    server.flags = ["--base-url", server.url + "/v1", "--model", "small", "--temperature", 0, "--max-tokens", 8]
    return server


@pytest.mark.conda
def test_ollama_reads_all_of_a_prompt_that_is_longer_than_its_default_context(ollama):
    seen = events(
        "run",
        "Answer in one word: what did the barges carry?",
        *ollama.flags,
        "--config",
        put("../none.json", '{"mcpServers": {}}'),
        input=PAGE,
        code=None,
    )
    [running] = http(ollama.url + "/api/ps")[2]["models"]
    assert seen["prompt_tokens"] > 4096 and running["context_length"] == 8192, seen
    refused = run("agent-host", "run", "x", *ollama.flags, "--context", 2048, input=PAGE, code=1)
    assert "too long" in refused.stderr and not refused.stdout
    assert "ok      model" in run("agent-host", "doctor", *ollama.flags).stdout
    assert "not found" in run("agent-host", "doctor", *ollama.flags[:2], "--model", "smal", code=1).stdout


def test_a_refused_field_is_left_out_from_then_on_and_the_tools_stay(endpoint, home):
    put("a.txt", "one"), put(home / ".config/agent-host/config.toml", "top_k = 5")
    replies = iter([calls(READ), "One."])

    def strict(body):
        if "reasoning_effort" in body:
            return refusal("Function tools with reasoning_effort are not supported for this model")
        return refusal("Unrecognized request argument supplied: top_k") if "top_k" in body else next(replies)

    model = endpoint(strict)
    seen = events("run", "Read a.txt", *model.flags, "--thinking", "off")
    assert seen["answer"] == "One." and len(model.requests) == 4 and all(body["tools"] for body in model.requests)
    assert "top_k" in seen["stderr"] + str(seen["notice"])


def test_a_schema_is_strict(endpoint):
    model = endpoint('{"steps": ["One"]}', "Did it.")
    events("plan", "Think", *model.flags)
    assert model.requests[0]["response_format"]["json_schema"]["strict"] is True


@pytest.mark.parametrize(
    "overflow",
    [
        refusal("prompt is too long: 210345 tokens > 200000 maximum"),
        refusal("Provider returned error", metadata={"raw": '{"error": {"message": "Input is too long."}}'}),
        (200, {"Content-Type": "text/event-stream"}, b""),
    ],
)
def test_an_overflow_leads_to_a_summary(endpoint, overflow):
    put("a.txt", PAGE), put("b.txt", PAGE)
    model = endpoint(calls(READ), calls(("read_text_file", {"path": "b.txt"})), overflow, "SUMMARY", "Sacks.")
    assert events("run", "What is carried?", *model.flags)["answer"] == "Sacks."
    assert "SUMMARY" in json.dumps(model.requests[-1]) and "What is carried?" in json.dumps(model.requests[-1])


def test_a_history_that_is_refused_is_repaired(endpoint):
    put("a.txt", "one")
    replies = iter([calls(READ, ("list_directory", {"path": "."})), calls(("get_file_info", {"path": "a.txt"})), "Hi."])

    def fussy(body):
        roles = [message["role"] for message in body["messages"]]
        if ("tool", "user") in itertools.pairwise(roles):
            return refusal("Unexpected role 'user' after role 'tool'")
        if any(len(message.get("tool_calls") or []) > 1 for message in body["messages"]):
            return refusal("This model only supports single tool-calls at once!", 500)
        return next(replies)

    model = endpoint(fussy)
    assert events("run", "Look", *model.flags, "--max-steps", 2, code=1)["stop_reason"] == "max_steps"
    assert events("run", "--continue", "Say hi", *model.flags)["answer"] == "Hi."
    assert [message["role"] for message in model.requests[-1]["messages"]].count("tool") == 3


def test_doctor_checks_the_model_and_a_mistyped_alias_lists_the_others(home):
    assert "FAILED  model" in run("agent-host", "doctor", "--model", put("a.gguf", "text"), code=1).stdout
    assert "FAILED  model" in run("agent-host", "doctor", "--base-url", "http://127.0.0.1:1/v1", code=1).stdout
    put(home / ".config/agent-host/config.toml", "[models.work]\nmodel = 'a'\nbase_url = 'http://127.0.0.1:1/v1'\n")
    assert "work" in run("agent-host", "run", "hi", "--model", "wrok", code=1).stderr


def test_a_prompt_that_did_not_fit_is_not_sent_again(endpoint):
    model = endpoint(lambda body: refusal("Input is too long.") if "Barge" in json.dumps(body) else "Hello.")
    events("run", "Read this", *model.flags, input=PAGE, code=1)
    count = len(model.requests)
    assert events("run", "--continue", "Hi", *model.flags)["answer"] == "Hello." and len(model.requests) == count + 1


def gets_passages(home, *flags):
    put("list.txt", "quince\n")
    run("agent-host", "run", "What is on the list?", "--max-tokens", 1, *flags, code=None)
    with sqlite3.connect(home / ".local/share/agent-host/sessions.sqlite") as database:
        stored = "".join(database.iterdump())
    assert "list.txt" in stored
    return "quince" in stored


@pytest.mark.parametrize(
    ("pages", "flags", "is_sent"),
    [
        ({}, [], False),
        ({}, ["--passages"], True),
        ({"/props": {"default_generation_settings": {}}}, [], True),
        ({"/api/v0/models": {"data": [{"id": "scripted", "compatibility_type": "gguf"}]}}, [], True),
    ],
    ids=["a proxy", "by the flag", "llama-server", "LM Studio"],
)
def test_passages_go_unasked_only_to_a_server_that_runs_the_model(endpoint, home, pages, flags, is_sent):
    model = endpoint("Hi.")
    model.pages = pages
    assert gets_passages(home, *model.flags, *flags) == is_sent


def test_passages_go_to_llm_server_but_not_through_the_gateway(serve, config, home):
    upstream = serve("llm-server", "--model", CHAT_MODEL, "--listen").url
    policy = put("../policy.toml", f"models.m.base_url = '{upstream}/v1'\ntiers.t.models = ['*']")
    gateway = serve("gateway", "--config", config(), "--policy", policy, "--anonymous-tier", "t", "--listen").url
    assert not gets_passages(home, "--base-url", gateway + "/v1", "--model", "m")
    assert gets_passages(home, "--base-url", upstream + "/v1", "--model", "m")
