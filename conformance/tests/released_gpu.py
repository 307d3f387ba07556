"""The Linux package's Vulkan back end, on Mesa's software driver. `conformance/packages` runs this."""

import json
import re
import shutil
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from released_packages import linux  # noqa: F401
from support import CHAT_MODEL, REPOSITORY, TOOLS, http, put, run

OWN_KERNELS = r"the CPU \(.*\), with our own \S+ kernels"


@pytest.fixture(autouse=True)
def only_the_software_driver(monkeypatch):
    [driver] = Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")
    monkeypatch.setenv("VK_DRIVER_FILES", str(driver))


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    """The variables that make the driver pass for a card with plenty of memory."""
    library = tmp_path_factory.mktemp("gpu") / "gpu.so"
    source = REPOSITORY / "conformance/tests/fixtures/gpu.c"
    run("cc", "-shared", "-fPIC", f"-I{TOOLS}/vulkan/include", source, "-o", library)
    return {"LD_PRELOAD": str(library), "GPU_MIB": "8000", "GPU_FAULT": "fault"}


@pytest.fixture
def start(linux, serve):  # noqa: F811
    def start(env, *flags, folder=linux):
        return serve(folder / "llm-server", "--model", CHAT_MODEL, "--context", 2048, *flags, "--listen", env=env)

    return start


def device(server):
    """What it runs on, once it has given a right answer."""
    body = {"messages": "Capital of France?", "temperature": 0, "max_tokens": 8}
    assert "Paris" in str(http(server.url + "/v1/chat/completions", body)[2]), server.log.read_text()
    return http(server.url + "/props")[2]["device"]


def test_the_software_driver_is_not_chosen_unasked(start):
    assert re.fullmatch(OWN_KERNELS, device(start({})))


def test_the_software_driver_runs_the_model_when_it_is_named(start):
    assert re.fullmatch(r"llvmpipe.*, with 31 of 31 layers", device(start({"GGML_VK_VISIBLE_DEVICES": "0"})))


def test_layers_on_a_gpu_that_is_not_there_are_reported(start):
    server = start({"VK_DRIVER_FILES": "/nowhere.json"}, "--gpu-layers", 10)
    assert "no GPU was found" in device(server)
    assert "no GPU was found" in server.log.read_text()


def test_a_back_end_that_cannot_be_loaded_leaves_the_cpu(start, linux, card):  # noqa: F811
    shutil.copytree(linux, "program")
    put("program/libggml-gpu-vulkan.so", "no library")
    assert re.fullmatch(OWN_KERNELS, device(start(card, folder=Path("program").absolute())))


def test_a_card_is_used_unasked_and_doctor_names_it(linux, card):  # noqa: F811
    assert "with 31 of 31 layers" in run(linux / "agent-host", "doctor", "--model", CHAT_MODEL, env=card).stdout


def test_with_no_layers_on_the_gpu_its_driver_is_not_started(start, card):
    server = start(card, "--gpu-layers", 0)
    assert re.fullmatch(OWN_KERNELS, device(server))
    assert "vulkan" not in Path(f"/proc/{server.pid}/maps").read_text()


def test_a_small_card_takes_the_layers_that_fit(start, card):
    layers = re.search(r"with (\d+) of 31 layers", device(start(card | {"GPU_MIB": "1100"})))
    assert 5 < int(layers[1]) < 15


def test_a_full_card_is_left_alone(start, card):
    assert "too little memory free" in device(start(card | {"GPU_MIB": "500"}))


@pytest.mark.parametrize("function", ["vkCreateDevice", "vkAllocateMemory", "vkQueueSubmit"])
def test_a_card_that_fails_at_the_start_leaves_the_cpu(start, card, function):
    put("fault")
    assert re.match(OWN_KERNELS + ", because llvmpipe.* failed", device(start(card | {"GPU_FAILS": function})))


def test_a_card_that_is_lost_later_leaves_the_cpu_to_answer(start, card):
    server = start(card | {"GPU_FAILS": "vkQueueSubmit"})
    assert "31 of 31" in device(server)
    put("fault")
    assert re.match(OWN_KERNELS + ", because llvmpipe.* failed", device(server))


def test_a_card_that_is_lost_in_a_reply_leaves_the_cpu_to_finish_it(start, card):
    server = start(card | {"GPU_FAILS": "vkQueueSubmit"})
    body = {"messages": "Tell a long story.", "temperature": 0, "max_tokens": 60, "stream": True}
    body["stream_options"] = {"include_usage": True}
    request = Request(
        server.url + "/v1/chat/completions", json.dumps(body).encode(), {"content-type": "application/json"}
    )
    chunks = []
    for line in urlopen(request, timeout=120):
        chunks += [json.loads(line[5:])] if line.startswith(b"data: {") else []
        if len(chunks) == 8:
            put("fault")
    pieces = [choice["delta"].get("content") for chunk in chunks for choice in chunk["choices"]]
    assert chunks[-1]["usage"]["completion_tokens"] == 60
    assert 50 < len(list(filter(None, pieces))) <= 60, "nothing is sent twice"
    assert "because llvmpipe" in server.log.read_text()


def test_a_card_that_is_lost_before_a_state_is_restored_leaves_the_cpu(start, card):
    def ask(system):
        messages = [{"role": "system", "content": system * 30}, {"role": "user", "content": "Hi"}]
        return http(server.url + "/v1/chat/completions", {"messages": messages, "max_tokens": 2})[0]

    server = start(card | {"GPU_FAILS": "vkQueueSubmit"})
    assert [ask("Be brief and kind. "), ask("Speak as a sailor does. ")] == [200, 200]
    put("fault")
    assert ask("Be brief and kind. ") == 200
    assert "failed" in device(server)
