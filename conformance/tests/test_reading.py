"""Ordinary documents whose facts are easy to misread, from real writers."""

import mailbox
import re
from datetime import date
from email.message import EmailMessage
from pathlib import Path

import docx
import openpyxl
import pptx
import pypdf
import pytest
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE
from pypdf.annotations import Text
from reportlab.pdfgen.canvas import Canvas
from support import convert, put, sdk


@pytest.fixture
def call():
    with sdk("fs-server", ".") as call:
        yield call


@pytest.fixture
def read(call):
    return lambda path, **more: call("read_text_file", path=path, **more)


def test_each_kind_of_workbook_shows_signs_merges_and_what_is_hidden(read):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [("Team", "Result"), ("Harbour", -40), (None, 7), ("Folded", 1)]:
        sheet.append(row)
    sheet["B2"].number_format = "0.00;[Red]0.00"
    sheet.merge_cells("A2:A3")
    sheet.row_dimensions[4].hidden = True
    old = book.create_sheet("Old")
    old["A1"], old.sheet_state = "shelved", "hidden"
    old["A1"].comment = openpyxl.comments.Comment("Check this", "")
    book.save("a.xlsx")
    convert("xls", "a.xlsx"), convert("ods", "a.xlsx")
    for name in ("a.xlsx", "a.xls", "a.ods"):
        assert read(name).startswith("[Sheets: Sheet, Old (hidden)]\n"), name
        assert "| 2 | Harbour | -40.00 |\n| 3 | ↑ Harbour | 7 |\n| 4 | Folded | 1 |" in read(name), name
        assert "Harbour" not in read(name, sheet="old"), name
        assert "| 1 | shelved |\n\nComment on A1: " in read(name, sheet="old"), name
    read("a.xlsx", sheet="New", fails="Sheet, Old (hidden)")


def test_word_shows_symbols_answers_and_hidden_and_inserted_text(read):
    document = docx.Document()
    paragraph = document.add_paragraph("Take 20 ")
    paragraph.add_run("m").font.name = "Symbol"
    paragraph.add_run("g ")
    paragraph.add_run("or more").font.hidden = True
    field = '<w:fldChar w:fldCharType="begin"><w:ffData>%s</w:ffData></w:fldChar><w:fldChar w:fldCharType="end"/>'
    for xml in [
        '<w:sym w:font="Symbol" w:char="F0B3"/><w:sym w:font="Wingdings" w:char="F0FE"/>',
        field % "<w:checkBox><w:checked/></w:checkBox>",
        field % '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Tea"/><w:listEntry w:val="Milk"/></w:ddList>',
    ]:
        document.add_paragraph()._p.append(docx.oxml.parse_xml(f"<w:r {docx.oxml.ns.nsdecls('w')}>{xml}</w:r>"))
    html = b"<html><table><tr><td>Fee</td><td>12</td></tr></table></html>"
    page = docx.opc.part.Part(docx.opc.packuri.PackURI("/word/a.html"), "text/html", html, document.part.package)
    link = document.part.relate_to(page, docx.opc.constants.RELATIONSHIP_TYPE.A_F_CHUNK)
    for own in (link, "missing"):
        document.element.body.append(
            docx.oxml.parse_xml(f"<w:altChunk {docx.oxml.ns.nsdecls('w', 'r')} r:id='{own}'/>")
        )
    document.save("a.docx")
    assert read("a.docx").startswith("Take 20 µg [hidden: or more]\n\n≥☑\n\n☒\n\nMilk\n\nFee | 12\n")
    assert "An inserted file in it cannot be read" in read("a.docx")


def test_a_charts_values_stay_with_their_dates_and_a_lost_slide_is_named(read):
    slides = pptx.Presentation()
    line, scatter = CategoryChartData(), XyChartData()
    line.categories = [date(2027, month, 1) for month in (1, 2, 3)]
    line.add_series("Pears", (11, None, 33))
    scatter.add_series("Trial").add_data_point(2.5, 82)
    for kind, data in [(XL_CHART_TYPE.LINE, line), (XL_CHART_TYPE.XY_SCATTER, scatter)]:
        slides.slides.add_slide(slides.slide_layouts[6]).shapes.add_chart(kind, 0, 0, 900_000, 900_000, data)
    slides.slides.add_slide(slides.slide_layouts[6])._element.clear()
    slides.save("a.pptx")
    assert "| 2027-02-01 |  |\n| 2027-03-01 | 33 |\n\n[Slide 2]" in read("a.pptx")
    assert "| 2.5 | 82 |" in read("a.pptx")
    assert "slide3.xml" in read("a.pptx")


def test_each_total_stands_by_its_label_and_each_amount_in_its_column(read):
    canvas = Canvas("a.pdf")
    rows = [("Item", "Debit", "Credit"), ("Rent", "900.00", ""), ("for March", "", ""), ("Wages", "", "2,000.00")]
    for index, (item, debit, credit) in enumerate([*rows, ("", "Subtotal", "1,100.00"), ("", "Total", "1,309.00")]):
        canvas.drawString(60, 700 - 15 * index, item)
        canvas.drawRightString(400, 700 - 15 * index, debit), canvas.drawRightString(520, 700 - 15 * index, credit)
    canvas.grid([50, 300, 410, 530], [715, 695, 615])
    canvas.save()
    assert read("a.pdf").splitlines()[4:] == [
        "| Rent | 900.00 |  |",
        "| for March |  |  |",
        "| Wages |  | 2,000.00 |",
        "|  | Subtotal | 1,100.00 |",
        "|  | Total | 1,309.00 |",
    ]


def test_columns_of_running_text_are_read_one_after_the_other(read):
    canvas = Canvas("a.pdf")
    for x, side in [(50, "left"), (300, "right")]:
        for index in range(6):
            canvas.drawString(x, 700 - 14 * index, f"these words run down the {side} column")
    canvas.save()
    assert re.findall("left|right", read("a.pdf")) == ["left"] * 6 + ["right"] * 6


def test_a_forms_answers_stand_by_their_questions_and_notes_are_kept(read):
    canvas = Canvas("form.pdf")
    for y, label in [(700, "Tenant"), (660, "Payment"), (620, "Small plot"), (580, "Large plot")]:
        canvas.drawString(50, y + 5, label)
    canvas.acroForm.textfield(name="f1", value="Osier", x=200, y=700, height=18)
    canvas.acroForm.choice(
        name="f2", value="02", options=[("Monthly", "01"), ("Quarterly", "02")], x=200, y=660, height=18
    )
    for y, value in [(620, "small"), (580, "large")]:
        canvas.acroForm.radio(name="f3", value=value, selected=value == "large", x=200, y=y)
    canvas.save()
    writer = pypdf.PdfWriter(clone_from="form.pdf")
    writer.add_annotation(0, Text(text="Ask about keys", rect=(400, 700, 420, 720)))
    writer.write("a.pdf")
    assert re.findall(r"[\w☐☒]+", read("a.pdf"))[2:] == (
        "Tenant Osier Payment Quarterly Small plot ☐ Large plot ☒ Note Ask about keys".split()
    )


def test_right_to_left_words_read_as_they_were_typed(read):
    lines = ["המחיר הוא 120 שקל", "السعر 120 دينار لا غير"]
    document = docx.Document()
    for line in lines:
        document.add_paragraph(line)._p.get_or_add_pPr().append(docx.oxml.OxmlElement("w:bidi"))
    document.save("a.docx")
    convert("pdf", "a.docx")
    assert [line for line in read("a.pdf").splitlines()[1:] if line] == lines


def make_mail(subject):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "Zoë <a@example.org>", "b@example.org", subject
    mail.set_content("Grüße, the needle is here.", cte="base64")
    mail.add_attachment(bytes(range(256)) * 300, maintype="image", subtype="jpeg", filename="../Fotö.jpg")
    mail.add_attachment("Größe\n", subtype="csv", charset="latin-1", cte="base64", filename="list.csv")
    return mail


def test_saved_mail_is_decoded_and_its_attachments_can_be_saved(call, read):
    Path("a.eml").write_bytes(bytes(make_mail("Käse")))
    box = mailbox.mbox("all.mbox")
    box.add(make_mail("One")), box.add(make_mail("Two")), box.close()
    assert read("a.eml").startswith(
        "From: Zoë <a@example.org>\nTo: b@example.org\nSubject: Käse\nAttachment: Fotö.jpg (76800 bytes)\n"
    )
    assert "[Message 2] Grüße, the needle" in call("grep_files", path=".", pattern="needle")
    assert "base64" in read("a.eml", encoding="utf-8", head=30)
    (
        call("extract_archive", path="a.eml", destination="one"),
        call("extract_archive", path="all.mbox", destination="all"),
    )
    assert Path("one/Fotö.jpg").read_bytes() == bytes(range(256)) * 300
    assert Path("all/Message 2/list.csv").read_bytes() == "Größe\n".encode("latin-1")


def test_a_typed_draft_and_a_patch_are_no_mail(read):
    patch = "From 0 Mon Sep 17 00:00:00 2001\nFrom: a@example.org\nSubject: Fix\nMIME-Version: 1.0\n\n+a\n"
    for text in ("From: Jo\nSubject: Hello\nX-Note: kept\n\nHi\n", patch):
        put("a.txt", text)
        assert read("a.txt") == text


def test_html_mail_keeps_its_numbers_apart_and_wins_over_a_stub(read):
    mail = EmailMessage()
    mail["Subject"] = "Receipt"
    mail.set_content("Please view in HTML.")
    html = '<p>a < 5<br><b>2</b> 40.00 <s>49</s></p><table><tr><td><p>Total</p></td><td><i style="display:none">9</i>40'
    mail.add_alternative(html, subtype="html")
    Path("a.eml").write_bytes(bytes(mail))
    assert read("a.eml").splitlines()[2:] == ["a < 5", "2 40.00 ~~49~~", "Total | 40"]


def test_a_statements_later_page_keeps_its_columns(read):
    canvas = Canvas("a.pdf")
    for rows in [
        [("Date", "Details", "Out", "In", "Balance"), ("1 Mar", "Rent", "9.00", "", "91.00")],
        [("3 Mar", "Wages", "", "50.00", "141.00")],
    ]:
        for index, row in enumerate(rows):
            for x, text in zip((50, 130, 300, 380, 460), row, strict=True):
                canvas.drawString(x, 700 - 15 * index, text)
        canvas.showPage()
    canvas.save()
    assert read("a.pdf").endswith("| In | Balance |\n|---|---|---|---|---|\n| 3 Mar | Wages |  | 50.00 | 141.00 |\n")


def test_what_is_painted_over_is_marked_and_drawn_boxes_are_named(read):
    canvas = Canvas("a.pdf")
    canvas.drawString(50, 700, "Total"), canvas.drawString(200, 700, "100.00")
    for y, label in [(600, "Yes"), (580, "No")]:
        canvas.rect(50, y, 10, 10), canvas.drawString(64, y, label)
    canvas.setFillGray(1), canvas.rect(195, 695, 60, 16, stroke=0, fill=1), canvas.setFillGray(0)
    canvas.drawString(200, 700, "250.00")
    canvas.save()
    assert "[hidden: 100.00]\nTotal   250.00" in read("a.pdf")
    assert "ticks are not read" in read("a.pdf")
