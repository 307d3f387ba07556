"""Pictures, from a file or a tool to a model that sees them, and to one that does not."""

import base64
import io
import json
import shutil
from pathlib import Path

import openai
import pytest
from PIL import Image, ImageDraw, ImageFont
from support import CHAT_MODEL, PROJECTOR, SEEING_MODEL, calls, events, put, run

SEEING = ["--model", SEEING_MODEL, "--projector", PROJECTOR, "--temperature", 0, "--max-tokens", 24]


def draw(name, colour="white", word="", size=(400, 300), **options):
    picture = Image.new("RGB", size, colour)
    ImageDraw.Draw(picture).text((60, 100), word, fill="black", font=ImageFont.load_default(72))
    picture.save(name, **options)
    return name


def data_url(name):
    return "data:image/png;base64," + base64.b64encode(Path(name).read_bytes()).decode()


def sent_pictures(request):
    """Each picture of a request to an endpoint, with the role of its message."""
    parts = [(m["role"], part) for m in request["messages"] if isinstance(m["content"], list) for part in m["content"]]
    urls = [(role, part["image_url"]["url"]) for role, part in parts if part["type"] == "image_url"]
    return [(role, Image.open(io.BytesIO(base64.b64decode(url.split(",")[1])))) for role, url in urls]


def test_an_embedded_model_reads_a_word_and_still_sees_it_when_resumed(config):
    flags = [*SEEING, "--config", config()]
    first = events("run", *flags, "--attach", draw("sign.png", "yellow", "HARBOR"), "What word is in the picture?")
    assert "harbor" in first["answer"].lower() and first["prompt_tokens"] > 128
    Path("sign.png").unlink()
    assert "yellow" in events("run", *flags, "--continue", "What color is the background?")["answer"].lower()
    assert "sign.png (400×300)" in run("agent-host", "sessions", "show", first["session"]).stdout


def test_llm_server_sees_a_data_url_and_fetches_no_other(serve, endpoint):
    server = serve("llm-server", "--model", SEEING_MODEL, "--projector", PROJECTOR, "--listen")
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0)

    def ask(url, question="What color is this picture?"):
        content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": question}]
        messages = [{"role": "user", "content": content}]
        return client.chat.completions.create(model="m", messages=messages, temperature=0, max_tokens=16)

    for colour in ("red", "blue"):
        reply = ask(data_url(draw("plain.png", colour)))
        assert (
            colour in reply.choices[0].message.content.lower() and reply.usage.prompt_tokens_details.cached_tokens < 20
        )
    again = ask(data_url("plain.png"), "Name the color.")
    assert "blue" in again.choices[0].message.content.lower() and again.usage.prompt_tokens_details.cached_tokens > 128
    for url, cause in [
        (endpoint("").url, "no other URL"),
        (Path("plain.png").resolve().as_uri(), "no other URL"),
        (data_url("plain.png")[:120], "cannot read the picture"),
    ]:
        with pytest.raises(openai.BadRequestError, match=cause):
            ask(url)


def test_a_projector_on_the_hub_is_needed_only_for_the_first_picture(config, home):
    flags = [*SEEING, "--config", config()]
    flags[3] = "maker/eyes:projector.gguf"
    env = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(home / "hub")}
    ask = lambda *more: events("run", *flags, *more, "What color is this picture?", env=env, code=None)
    assert ask()["notice"] == []
    assert "cannot download" in ask("--attach", draw("a.png", "green"))["notice"][0]["text"]
    shutil.copy(PROJECTOR, put(home / "hub/models--maker--eyes/snapshots/1/projector.gguf"))
    assert "green" in ask("--attach", "a.png")["answer"].lower()


@pytest.mark.parametrize("kind", ["embedded", "llm-server", pytest.param("llama-server", marks=pytest.mark.conda)])
def test_a_model_that_cannot_see_is_told_and_so_is_the_user(kind, config, serve, llama_server):
    if kind == "embedded":
        model = ["--model", CHAT_MODEL]
    else:
        server = llama_server() if kind == "llama-server" else serve(kind, "--model", CHAT_MODEL, "--listen")
        model = ["--base-url", f"{server.url}/v1"]
    done = events("run", *model, "--config", config(), "--max-tokens", 4, "--attach", draw("a.png"), "Hi", code=None)
    assert done["stop_reason"] in ("answered", "length")
    assert "cannot see pictures, so it was only told of a.png" in done["notice"][-1]["text"]


def test_a_refusal_of_pictures_is_remembered_and_the_model_is_told(endpoint):
    model = endpoint((400, {}, {"error": {"message": "content must be a string"}}), "I cannot see it.")
    done = run("agent-host", *model.flags, input=f"/attach '{draw('my cat.png')}'\nLook\nAgain\n")
    assert [len(sent_pictures(request)) for request in model.requests] == [1, 0, 0]
    assert "my cat.png (400×300), but you cannot see" in json.dumps(model.requests[2], ensure_ascii=False)
    assert done.stderr.count("cannot see pictures") == 1


def test_a_photo_is_turned_upright_scaled_down_and_loses_its_metadata(endpoint):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "Camera maker"
    Image.new("RGBA", (50, 50)).save("clear.png")
    model = endpoint("Seen.")
    photo = draw("photo.dat", size=(4000, 3000), format="JPEG", exif=exif)
    events("run", *model.flags, "--attach", photo, "--attach", "clear.png", "--attach", put("a.txt", "Tide."), "Look")
    (_, sent), (_, clear) = sent_pictures(model.requests[0])
    assert sent.size == (960, 1280) and not sent.getexif() and clear.getpixel((0, 0)) == (255, 255, 255)
    assert "Contents of a.txt:\nTide." in model.requests[0]["messages"][-1]["content"][-1]["text"]


def test_a_tools_pictures_follow_all_the_results_in_a_user_message(endpoint):
    Image.effect_noise((1500, 1500), 90).save("large.png")
    draw("small.gif")
    model = endpoint(calls(*(("read_media_file", {"path": name}) for name in ("large.png", "small.gif"))), "Seen.")
    done = events("run", *model.flags, "Look at both")
    assert [message["role"] for message in model.requests[1]["messages"][-3:]] == ["tool", "tool", "user"]
    sent = [(role, picture.size) for role, picture in sent_pictures(model.requests[1])]
    assert sent == [("user", (1280, 1280)), ("user", (400, 300))]
    assert sorted(result["pictures"][0]["width"] for result in done["tool_result"]) == [400, 1280]


def test_what_cannot_be_attached_says_why_and_asks_no_model(endpoint):
    model = endpoint("Seen.")
    Path("cut.png").write_bytes(Path(draw("whole.png", word="TIDE")).read_bytes()[:200])
    Path("noise.bin").write_bytes(bytes(range(256)))
    for name, cause in [
        ("cut.png", "cannot read the picture cut.png"),
        (draw("scan.tiff"), "not supported"),
        ("noise.bin", "neither text"),
        ("absent.png", "No such file"),
        (".", "not a file"),
    ]:
        assert cause in run("agent-host", "run", *model.flags, "--attach", name, "Look", code=1).stderr
    assert model.requests == []
    assert "no such file" in run("agent-host", "run", *SEEING[:3], "absent.gguf", "Hi", code=1).stderr
