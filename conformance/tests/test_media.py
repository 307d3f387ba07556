"""What fs-server says and shows of photos and documents."""

import base64
import io
import json
from pathlib import Path

import docx
import pptx
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from support import HELLO, request, run, sdk

ORIENTATION, CAMERA_FIELDS, TAKEN, TURNED = 0x112, 0x8769, 0x9003, 6


def media(**arguments):
    call = request("tools/call", {"name": "read_media_file", "arguments": arguments}, 2)
    lines = [request("initialize", HELLO), {"jsonrpc": "2.0", "method": "notifications/initialized"}, call]
    reply = run("fs-server", ".", input="".join(json.dumps(line) + "\n" for line in lines)).stdout.splitlines()[-1]
    return json.loads(reply)["result"]["content"]


def make_photo():
    facts = Image.Exif()
    facts[ORIENTATION] = TURNED
    facts.get_ifd(CAMERA_FIELDS)[TAKEN] = "2026:07:14 18:05:09"
    Image.effect_noise((3000, 1500), 60).convert("RGB").save("photo.jpg", exif=facts)


def test_a_photos_date_and_size_and_a_documents_pages():
    make_photo()
    canvas, slides = Canvas("a.pdf"), pptx.Presentation()
    for _ in range(3):
        canvas.showPage()
        slides.slides.add_slide(slides.slide_layouts[0])
    canvas.save(), slides.save("a.pptx"), docx.Document().save("a.docx")
    with sdk("fs-server", ".") as call:
        assert call("get_file_info", path="photo.jpg").endswith("width: 1500\nheight: 3000\ntaken: 2026-07-14 18:05:09")
        for name, last in [
            ("a.pdf", "pages: 3"),
            ("a.pptx", "slides: 3"),
            ("a.docx", "as its program last counted them"),
        ]:
            assert call("get_file_info", path=name).endswith(last)


def test_a_large_photo_is_scaled_to_fit_and_turned_upright():
    make_photo()
    assert Path("photo.jpg").stat().st_size > 2_000_000
    picture, note = media(path="photo.jpg")
    width, height = Image.open(io.BytesIO(base64.b64decode(picture["data"]))).size
    assert len(picture["data"]) < 1_000_000
    assert height == 2 * width > 1000
    assert note["text"] == f"[Scaled down to {width}×{height} pixels.]"


def test_a_page_of_a_scan_can_be_seen():
    canvas = Canvas("scan.pdf", pagesize=(400, 200))
    for colour in ("red", "blue"):
        canvas.drawImage(ImageReader(Image.new("RGB", (40, 20), colour)), 0, 0, 400, 200)
        canvas.showPage()
    canvas.save()
    picture, note = media(path="scan.pdf", page=2)
    page = Image.open(io.BytesIO(base64.b64decode(picture["data"])))
    assert (page.size, page.getpixel((800, 400))) == ((1600, 800), (0, 0, 255))
    assert "page 2 of 2" in note["text"]
    assert [block["type"] for block in media(path="scan.pdf")] == ["resource", "image", "text"]
    with sdk("fs-server", ".") as call:
        call("read_text_file", path="scan.pdf", fails="read_media_file")
        call("read_media_file", path="scan.pdf", page=3, fails="1 to 2")
