"""Documents from real writers, through the tools that read text."""

import io
import json
import os
import re
import signal
import subprocess
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from pathlib import Path

import docx
import openpyxl
import pptx
import pypdf
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from support import EMBEDDING_MODEL, convert, events, put, run, sdk, wait_for


def make_pdf(name, *pages):
    """A page is its text, or None for a scan, or a 1-tuple for a scan with invisible text."""
    canvas = Canvas(name)
    for page in pages:
        if not isinstance(page, str):
            canvas.drawImage(ImageReader(Image.effect_noise((900, 1200), 9)), 0, 0, 595, 842)
        if page:
            canvas.drawString(
                72, 700, page if isinstance(page, str) else page[0], mode=0 if isinstance(page, str) else 3
            )
        canvas.showPage()
    canvas.save()


def make_letter():
    letter = docx.Document()
    letter.sections[0].header.paragraphs[0].text = "Ref. K-204"
    letter.add_heading("Kiln hire", 1)
    paragraph = letter.add_paragraph("The fee is ")
    paragraph.add_run("40 eu").bold = True
    paragraph.add_run("ros a day & it’s due on Friday.").italic = True
    letter.add_paragraph("Bring gloves", "List Bullet")
    table = letter.add_table(2, 2)
    for cell, text in zip([*table.rows[0].cells, *table.rows[1].cells], ["Item", "Price", "Glaze", "12"], strict=True):
        cell.text = text
    letter.save("letter.docx")


def make_book():
    book = openpyxl.Workbook()
    book.active.title = "Café costs"
    book.active.append(["Day", "Paid", "Share", "Sum", "Note"])
    book.active.append([date(2027, 3, 4), 1234.5, 0.256, 0.1 + 0.2, "a|b\nc"])
    for cell, code in {"A2": "d mmm yyyy", "B2": '"€"#,##0.00', "C2": "0.0%"}.items():
        book.active[cell].number_format = code
    book.create_sheet("Far")["AB900"] = "needle"
    book.create_sheet("Old")["A1"] = "shelved"
    book["Old"].sheet_state = "hidden"
    book.save("book.xlsx")


def test_each_format_reads_and_a_match_names_its_place():
    make_letter(), make_book(), make_pdf("receipt", "Thank you", "TOTAL 18.40")
    Path("receipt").write_bytes(b"Content-Type: application/pdf\r\n\r\n" + Path("receipt").read_bytes())
    slides = pptx.Presentation()
    for title in ("Welcome", "", "The needle"):
        slides.slides.add_slide(slides.slide_layouts[5]).shapes.title.text = title
    slides.save("talk.pptx")
    for kind in ("odt", "rtf", "epub", "doc"):
        convert(kind, "letter.docx")
    convert("xls", "book.xlsx"), convert("ods", "book.xlsx")
    with sdk("fs-server", ".") as call:
        read = lambda path, **more: call("read_text_file", path=path, **more)
        for kind in ("docx", "odt", "rtf", "epub", "doc"):
            text = read(f"letter.{kind}")
            assert "The fee is 40 euros a day & it’s due on Friday." in text and "| Glaze | 12 |" in text, (kind, text)
        assert read("letter.docx", head=1) == "# Kiln hire" and read("letter.docx", tail=1) == "Ref. K-204"
        assert "| 2 | 4 Mar 2027 | €1,234.50 | 25.6% | 0.3 | a\\|b<br>c |" in read("book.xlsx")
        assert "|  | AB |\n|---|---|\n| 900 | needle |\n\n[Sheet Old (hidden)]" in read("book.xlsx")
        assert "€1,234.50 | 25.6%" in read("book.ods") and "€1,234.50 | 25.6%" in read("book.xls")
        assert all("[Sheet Old (hidden)]" in read(name) for name in ("book.xls", "book.ods"))
        found = call("grep_files", path=".", pattern="needle|TOTAL")
        assert (
            found.count("[Sheet Far] ") == 3 and "[Slide 3] " in found and re.search(r"\[Page 2\].*TOTAL 18.40", found)
        ), found
        assert "18.40" in call("read_multiple_files", paths=["receipt", "book.xlsx"])
    with sdk("fs-server", ".", "--reply-kb", 1) as call:
        make_pdf("long.pdf", *(f"This is leaf {n} of many." for n in range(60)))
        assert "startLine" in call("read_text_file", path="long.pdf")
        assert "leaf 59" in call("read_text_file", path="long.pdf", startLine=230)


def test_what_cannot_be_read_says_why_and_costs_nothing_else():
    make_letter(), make_pdf("scan.pdf", None), make_pdf("mixed.pdf", "A needle", None), make_pdf("ocr.pdf", ("needle",))
    for name, password in [("locked.pdf", "x"), ("restricted.pdf", "")]:
        writer = pypdf.PdfWriter("mixed.pdf")
        writer.encrypt(password, "owner")
        writer.write(name)
    Path("cut.pdf").write_bytes(Path("mixed.pdf").read_bytes()[:300])
    Path("cut.docx").write_bytes(Path("letter.docx").read_bytes()[:9000])
    with (
        zipfile.ZipFile("bomb.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb,
        bomb.open("word/document.xml", "w") as part,
    ):
        for _ in range(1025):
            part.write(b" " * (1 << 20))
    put("notes.pdf", "A plain needle")
    causes = {
        "scan.pdf": "OCR",
        "locked.pdf": "password",
        "cut.pdf": "cut off",
        "cut.docx": "cut off",
        "bomb.docx": "unpacks",
    }
    with sdk("fs-server", ".") as call:
        for name, cause in causes.items():
            call("read_text_file", path=name, fails=cause)
        assert "with no text: 2." in call("read_text_file", path="mixed.pdf")
        found = call("grep_files", path=".", pattern="needle")
        assert found.count("needle") == 4 and "Skipped 5 unreadable" in found and "scanned pages" in found, found


def test_a_parser_that_dies_costs_one_error(serve):
    make_pdf("a.pdf", *(f"Leaf {n}" for n in range(3000)))
    server = serve("fs-server", ".", "--http")

    def kill_the_parser():
        children = lambda: "".join(path.read_text() for path in Path(f"/proc/{server.pid}/task").glob("*/children"))
        child = int(wait_for(children))
        wait_for(lambda: len(os.listdir(f"/proc/{child}/task")) > 1)
        time.sleep(0.1)
        os.kill(child, signal.SIGABRT)

    with sdk(server.url + "/mcp") as call, ThreadPoolExecutor() as pool:
        pool.submit(kill_the_parser)
        call("read_text_file", path="a.pdf", fails="its parser ended with")
        assert "a.pdf" in call("list_directory", path=".")


def test_an_edit_of_a_docx_keeps_the_rest_and_can_be_undone():
    make_letter(), make_book(), make_pdf("a.pdf", "Words"), put("a.rtf", r"{\rtf1 Words}")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with sdk("fs-server", ".") as call:
        edit = lambda path, *pairs, **more: call(
            "edit_file", path=path, edits=[{"oldText": old, "newText": new} for old, new in pairs], **more
        )
        edit("letter.docx", ("Kiln", "Oven"), ("absent", "x"), fails="Edit 2")
        edit("letter.docx", ("e", "x"), fails="occurs")
        for name in ("book.xlsx", "a.pdf", "a.rtf"):
            edit(name, ("Words", "x"), fails="cannot be edited")
        for path in before:
            call("write_file", path=str(path), content="Plain words", fails="is a document")
        for name in ("book.xlsx", "a.pdf", "a.rtf"):
            call("write_file", path=name, content="text", append=True, fails="only a DOCX")
        assert "documents" in call("replace_in_files", path=".", pattern="Words", replacement="Longer words")
        assert {path: path.read_bytes() for path in before} == before

        changes = [
            ("is 40 euros a day & it's", "is 55 <pounds> a day & it's"),
            ("| Glaze | 12 |", "| Glaze | 13 |"),
            ("# Kiln hire", "# Oven hire"),
            ("K-204", "K-205"),
        ]
        assert "+The fee is 55 <pounds> a day" in edit("letter.docx", *changes)
        runs = [(run.text, run.bold) for run in docx.Document("letter.docx").paragraphs[1].runs]
        assert runs[1] == ("55 <pounds>", True) and runs[2] == (" a day & it’s due on Friday.", None)
        old, new = zipfile.ZipFile(io.BytesIO(before[Path("letter.docx")])), zipfile.ZipFile("letter.docx")
        assert old.namelist() == new.namelist()
        assert {name for name in old.namelist() if old.read(name) != new.read(name)} == {
            "word/document.xml",
            "word/header1.xml",
        }
        convert("txt:Text", "letter.docx")
        assert all(words in Path("letter.txt").read_text() for words in ("Oven hire", "55 <pounds> a day", "13"))
        call("undo_change")
    assert Path("letter.docx").read_bytes() == before[Path("letter.docx")]


def test_a_notebook_is_read_without_pictures_and_edited_as_it_was_shown():
    picture = {"output_type": "display_data", "data": {"image/png": "QUJD" * 5000}}
    cells = [
        {"cell_type": "markdown", "source": ["# Plot\n", f"![a](data:image/png;base64,{'QUJD' * 50})"]},
        {"cell_type": "code", "source": ['name = "a"\n', "plot(name)"], "outputs": [picture, {"text": ["done\n"]}]},
    ]
    stored = lambda: json.dumps({"cells": cells, "metadata": {"kernelspec": {"name": "py"}}, "nbformat": 4}, indent=1)
    path = put("a.ipynb", stored())
    with sdk("fs-server", ".") as call:
        edit = lambda old, new, **more: call(
            "edit_file", path="a.ipynb", edits=[{"oldText": old, "newText": new}], **more
        )
        text = call("read_text_file", path="a.ipynb")
        assert 'name = "a"\nplot(name)\n```\n> [picture]\n> done' in text and "QUJD" not in text
        edit('"a"\nplot(name)', '"b"\nshow()\nplot(name)'), edit("# Plot", "# Chart")
        cells[1]["source"][:1] = ['name = "b"\n', "show()\n"]
        cells[0]["source"][0] = "# Chart\n"
        call("replace_in_files", path=".", pattern="show()", replacement='show("source")')
        call("replace_in_files", path="a.ipynb", pattern="source", replacement="origin")
        cells[1]["source"][1] = 'show("origin")\n'
        edit("> done", "> other", fails="sources")
        edit('"nbformat": 4', "nbformat", fails="valid notebook")
        call("write_file", path="a.ipynb", content=text, fails="is a document")
        assert path.read_text() == stored()
        edit('"name": "py"', '"name": "r"')
        assert call("read_text_file", path="a.ipynb", encoding="utf-8")["metadata"]["kernelspec"]["name"] == "r"
        call("write_file", path="a.ipynb", content=stored())


def test_the_cache_is_private_hidden_and_follows_the_content(home):
    make_pdf(str(home / "pay.pdf"), "Salary 100")
    cache = home / ".cache/fs-server/documents"
    env = {"XDG_CACHE_HOME": str(home / ".cache")}
    with sdk("fs-server", home, env=env) as call:
        time.sleep(2.1)
        assert "100" in call("read_text_file", path="pay.pdf")
        old = (home / "pay.pdf").stat()
        make_pdf(str(home / "pay.pdf"), "Salary 200")
        os.utime(home / "pay.pdf", ns=(old.st_atime_ns, old.st_mtime_ns))
        assert "200" in call("read_text_file", path="pay.pdf")
    entries = list(cache.iterdir())
    assert len(entries) == 2 and not any(path.stat().st_mode & 0o077 for path in [cache, *entries])
    with sdk("fs-server", home, "--deny", "pay.pdf", env=env) as call:
        assert "Salary" not in call("grep_files", path=".", pattern="Salary", includeIgnored=True)
        call("read_text_file", path=str(entries[0]), fails="hidden")


def test_the_host_and_the_search_index_read_documents(endpoint):
    make_pdf("receipt.pdf", "Thank you", "Teapot, total 18.40"), make_letter(), make_pdf("scan.pdf", None)
    model = endpoint("Fine.")
    events("run", "What did the teapot cost?", "--passages", "--attach", "letter.docx", *model.flags)
    assert "18.40" in json.dumps(model.requests[0]) and "40 euros" in json.dumps(model.requests[0])
    make_book()
    book = openpyxl.load_workbook("book.xlsx")
    for row in [["Easter", 77], *[[f"Week {week}", week] for week in range(100, 250)]]:
        book.active.append(row)
    book.save("book.xlsx")
    events("run", "What was paid at Easter?", "--passages", *model.flags)
    assert "| Paid |" in json.dumps(model.requests[1]) and "| 77 |" in json.dumps(model.requests[1])
    assert "25.6%" not in json.dumps(model.requests[1])
    with Path("receipt.pdf").open("rb") as piped:
        subprocess.run(["agent-host", "run", "Sum up", "--without", "picture", *model.flags], stdin=piped, check=True)
    assert "Teapot" in model.requests[-1]["messages"][-1]["content"].split("[Page 2]")[1]
    assert "OCR" in run("agent-host", "run", "x", "--attach", "scan.pdf", *model.flags, code=1).stderr
    with sdk("search-server", ".", "--embedding-model", EMBEDDING_MODEL) as call:
        assert "OCR" in str(call("index_folder", path=".")["problems"])
        found = call("semantic_search", query="price of the pot for tea")
        receipt = next(result for result in found["results"] if result["path"].endswith("receipt.pdf"))
        assert receipt["place"].startswith("Page") and "stale" not in found


def test_no_number_is_misread():
    book = openpyxl.Workbook()
    book.active.append([1_999_999, 1999, datetime(2024, 1, 1, 23, 59, 59, 900_000), "=1+1"])
    for cell, code in {"A1": '0,,"M"', "B1": '#,##0,"K"', "C1": "yyyy-mm-dd hh:mm:ss"}.items():
        book.active[cell].number_format = code
    book.active["A1"].comment = openpyxl.comments.Comment("Rough & early", "")
    book.save("a.xlsx")
    letter = docx.Document()
    paragraph = letter.add_paragraph("10")
    paragraph.add_run("6").font.superscript = True
    paragraph.add_run(" at ")
    paragraph.add_run("50").font.strike = True
    paragraph.add_run("40 in A")._r.append(docx.oxml.OxmlElement("w:noBreakHyphen"))
    paragraph.add_run("1")
    letter.save("a.docx")
    put("a.md", "%PDF-1.4 is the header")
    with sdk("fs-server", ".") as call:
        read = lambda path: call("read_text_file", path=path)
        assert "| 2M | 2K | 2024-01-02 00:00:00 | =1+1 |" in read("a.xlsx") and "A1: Rough & early" in read("a.xlsx")
        assert read("a.docx") == "10^6 at ~~50~~40 in A-1\n" and read("a.md") == "%PDF-1.4 is the header"
        call("edit_file", path="a.docx", edits=[{"oldText": read("a.docx"), "newText": "10^6 at ~~50~~40 near A-1"}])
        assert read("a.docx") == "10^6 at ~~50~~40 near A-1\n"


def test_an_edit_lands_where_it_was_meant_or_is_refused():
    letter = docx.Document()
    letter.add_heading("Title", 1)
    row = letter.add_table(1, 3).rows[0].cells
    row[0].text, row[2].text = "x", "z"
    field = '<w:fldSimple xmlns:w="%s" w:instr="DATE"><w:r><w:t>2020</w:t></w:r></w:fldSimple>'
    letter.add_paragraph("Date ")._p.append(docx.oxml.parse_xml(field % docx.oxml.ns.nsmap["w"]))
    letter.save("a.docx")
    with sdk("fs-server", ".") as call:
        edit = lambda old, new, **more: call(
            "edit_file", path="a.docx", edits=[{"oldText": old, "newText": new}], **more
        )
        edit("| x |  | z |", "| x | y | z | more |", fails="columns cannot be changed")
        edit("2020", "2021", fails="field")
        edit("Date 2020", "Date 2020 signed")
    convert("txt:Text", "a.docx")
    assert "signed" in Path("a.txt").read_text()


def test_a_heading_picks_one_of_two_equal_paragraphs():
    lease = docx.Document()
    for flat in "AB":
        lease.add_heading(f"Flat {flat}")
        lease.add_paragraph("Rent is 900")
    lease.save("lease.docx")
    with sdk("fs-server", ".", "--tools", "plain") as call:
        call("replace_text", path="lease.docx", heading="Flat B", old="900", new="950")
    assert [each.text for each in docx.Document("lease.docx").paragraphs][1::2] == ["Rent is 900", "Rent is 950"]
