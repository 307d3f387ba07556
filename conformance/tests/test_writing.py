"""The documents that fs-server makes and grows, in other people's readers."""

import subprocess
import zipfile
from datetime import datetime
from pathlib import Path

import docx
import openpyxl
import pypdf
import pytest
from support import convert, run, sdk

REPORT = """# Report for Zoë

Sales rose by 10^6 units, as [our site](https://example.org/?a=1&b=2) says, and the price is ~~€50~~ €40. This sentence makes the paragraph long enough for a second line.

## Costs

| Item | Note | Amount |
|---|---|---|
| Glaze | Cobalt blue and food safe, in tubs of five litres, delivered to the back door of the workshop on a pallet | €1,234.50 |
| Total |  | €1,314.50 |

1. Confirm
2. Pay
  - by card
3. Collect

Kind regards,
Jo

המחיר הוא 120 שקל (כולל מס).
"""
SOURCE = REPORT.replace("Sales rose", "**Sales** *rose*").replace("  - by", "   - by")


@pytest.fixture
def call():
    with sdk("fs-server", ".") as call:
        yield call


def edit(call, old, new, path="a.docx", **more):
    return call("edit_file", path=path, edits=[{"oldText": old, "newText": new}], **more)


def pdftotext(name):
    return subprocess.check_output(["pdftotext", "-layout", name, "-"], text=True)


def test_a_new_docx_has_real_styles_and_reads_back(call):
    call("write_file", path="a.docx", content=SOURCE)
    assert call("read_text_file", path="a.docx") == REPORT
    document = docx.Document("a.docx")
    styles = [paragraph.style.name for paragraph in document.paragraphs[:6]]
    assert styles == ["Heading 1", "Normal", "Heading 2", "List Number", "List Number", "List Bullet"]
    assert [(run.text, run.bold, run.italic) for run in document.paragraphs[1].runs[:3:2]] == [
        ("Sales", True, None),
        ("rose", None, True),
    ]
    assert document.paragraphs[1].hyperlinks[0].address == "https://example.org/?a=1&b=2"
    convert("txt:Text", "a.docx")
    assert "3. Collect" in Path("a.txt").read_text()


def test_a_new_pdf_embeds_its_font_and_reads_back(call):
    call("write_file", path="a.pdf", content=SOURCE)
    assert call("read_text_file", path="a.pdf") == "[Page 1]\n\n" + REPORT
    assert ["Total", "€1,314.50"] in [line.split() for line in pdftotext("a.pdf").splitlines()]
    page = pypdf.PdfReader("a.pdf", strict=True).pages[0]
    for font in page["/Resources"]["/Font"].values():
        assert {"/FontFile2", "/FontFile3"} & set(font["/DescendantFonts"][0]["/FontDescriptor"])
    assert page["/Annots"][0]["/A"]["/URI"] == "https://example.org/?a=1&b=2"


def test_a_long_table_repeats_its_header_and_loses_no_row(call):
    rows = "".join(f"| row {number} | {'x' * 150} |\n" for number in range(60))
    call("write_file", path="a.pdf", content=f"| Name | Code |\n|---|---|\n{rows}")
    pages = pdftotext("a.pdf").split("\f")[:-1]
    assert [page.split()[:2] for page in pages] == [["Name", "Code"]] * len(pages)
    assert len(pages) > 1
    assert "".join(pages).count("x") == 60 * 150


def test_a_new_workbook_has_numbers_and_dates_that_show_as_typed(call):
    rows = ["| Day | Zip | Paid | Share | Note |", "| 31.12.2026 | 01234 | (€1,234.50) | 12.5% | =1+1 |"]
    content = f"## Costs\n{rows[0]}\n|-|-|-|-|-|\n{rows[1]}\n\n## Other\n| n |\n|---|\n| 5 |\n"
    assert "edit_table" in call("write_file", path="a.xlsx", content=content)
    assert f"| 2 {rows[1]}" in call("read_text_file", path="a.xlsx")
    book = openpyxl.load_workbook("a.xlsx")
    assert book.sheetnames == ["Costs", "Other"]
    assert list(book["Costs"].values)[1] == (datetime(2026, 12, 31), "01234", -1234.5, 0.125, "=1+1")
    assert (book["Costs"]["A1"].font.b, book["Costs"]["E2"].data_type) == (True, "s")
    assert book["Costs"].column_dimensions["C"].width > len("(€1,234.50)")
    convert("csv", "a.xlsx")
    assert "01234,-1234.5," in Path("a.csv").read_text(errors="replace")


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [
        ("a.pptx", "Hello", ".docx or .pdf"),
        ("a.PNG", "Hello", ".svg"),
        ("a.pdf", "Hello \U0010ff00", "no font on this computer"),
        ("a.docx", "![logo](logo.png)", "pictures"),
        ("a.docx", "| a |\n|---|\n| 1 | 2 |", "more cells"),
        ("a.xlsx", "| a |\n|---|\n| 1 |\n\nA remark", "A remark"),
    ],
)
def test_what_cannot_be_made_whole_is_refused(call, path, content, reason):
    call("write_file", path=path, content=content, fails=reason)
    assert not Path(path).exists()


def test_a_document_is_replaced_only_while_no_other_program_has_saved_it(call):
    for name in ("a.docx", "a.pdf", "a.xlsx"):
        call("write_file", path=name, content="first")
        call("write_file", path=name, content="second")
        assert "second" in call("read_text_file", path=name)
    convert("docx", "a.docx", folder="saved")
    call("write_file", path="saved/a.docx", content="third", fails="would be lost")


def make_order():
    document = docx.Document()
    document.add_paragraph().add_run("Terms apply.").italic = True
    document.add_paragraph("Clay", "List Number"), document.add_paragraph("Glaze", "List Number")
    table = document.add_table(0, 2)
    for texts, is_bold in [(("Item", "Price"), True), (("Mug", "5"), None), (("Jug", ""), None)]:
        for cell, text in zip(table.add_row().cells, texts, strict=True):
            cell.paragraphs[0].add_run(text).bold = is_bold
    document.save("a.docx")


def test_a_docx_grows_and_shrinks_in_its_neighbours_style(call):
    make_order()
    edit(call, "Terms apply.", "Terms apply.\n\nSo do ours.")
    assert "+3. Glaze" in edit(call, "1. Clay", "1. Clay\n2. Slip")
    edit(call, "| Mug | 5 |", "| Cup | 4 |\n| Mug | 5 |")
    edit(call, "| Jug |  |", "| Jug | 9 |")
    edit(call, "| Mug | 5 |\n", "")
    call("write_file", path="a.docx", content="## Notes\n\nAll is **well**.", append=True)
    document = docx.Document("a.docx")
    assert [(each.text, each.style.name, each.runs[0].italic) for each in document.paragraphs] == [
        ("Terms apply.", "Normal", True),
        ("So do ours.", "Normal", True),
        *((item, "List Number", None) for item in ("Clay", "Slip", "Glaze")),
        ("Notes", "Heading 2", None),
        ("All is well.", "Normal", True),
    ]
    cells = [[(cell.text, cell.paragraphs[0].runs[0].bold) for cell in row.cells] for row in document.tables[0].rows]
    assert cells[1:] == [[("Cup", None), ("4", None)], [("Jug", None), ("9", None)]]


def test_an_edit_of_marks_changes_what_they_stand_for(call):
    text = "Pets are ~~not~~ allowed, 15 of them. Pay at [our site](https://old.example), or write to <a@old.example>."
    call("write_file", path="a.docx", content=text)
    edit(call, "~~not~~", "never"), edit(call, "15", "10^6"), edit(call, "https://old", "https://new")
    edit(call, "a@old", "b@new")
    [paragraph] = docx.Document("a.docx").paragraphs
    assert [link.address for link in paragraph.hyperlinks] == ["https://new.example", "mailto:b@new.example"]
    assert not any(run.font.strike for run in paragraph.runs)
    assert [run.text for run in paragraph.runs if run.font.superscript] == ["6"]


def test_a_bound_control_and_both_copies_of_a_text_box_change(call):
    document = docx.Document()
    document.core_properties.title = "Spring plan"
    spaces = f'{docx.oxml.ns.nsdecls("w")} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    binding = 'w:xpath="/a:coreProperties[1]/b:title[1]" w:storeItemID="{6C3C8BC8-F283-45AE-878A-BAB7291924A1}"'
    box = "<w:drawing><w:txbxContent><w:p><w:r><w:t>Spring hours</w:t></w:r></w:p></w:txbxContent></w:drawing>"
    for xml in [
        f"<w:sdt {spaces}><w:sdtPr><w:showingPlcHdr/><w:dataBinding {binding}/><w:text/></w:sdtPr>"
        "<w:sdtContent><w:r><w:t>Spring plan</w:t></w:r></w:sdtContent></w:sdt>",
        f"<w:r {spaces}><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        "</mc:AlternateContent></w:r>",
    ]:
        document.add_paragraph()._p.append(docx.oxml.parse_xml(xml))
    document.save("a.docx")
    assert "2 occurrences" in call("replace_in_files", path=".", pattern="Spring", replacement="Autumn")
    body = zipfile.ZipFile("a.docx").read("word/document.xml").decode()
    assert [word in body for word in ("Spring", "showingPlcHdr", "dataBinding")] == [False, False, True]
    assert docx.Document("a.docx").core_properties.title == "Autumn plan"


def test_a_name_is_replaced_in_all_contracts_as_one_change_that_shows_as_text(call):
    for name in ("a.docx", "b.docx"):
        document = docx.Document()
        document.sections[0].header.paragraphs[0].text = "Osier Header"
        paragraph = document.add_paragraph("Between Os")
        paragraph.add_run("ier and us.").bold = True
        document.save(name)
    before = Path("a.docx").read_bytes()
    assert "4 occurrences in 2 files" in call("replace_in_files", path=".", pattern="Osier", replacement="Thistle")
    assert "+Between Thistle and us." in run("fs-server", "diff").stdout
    assert "2 occurrences" in call("replace_in_files", path=".", pattern="Header", replacement="Top")
    call("undo_change"), call("undo_change")
    assert Path("a.docx").read_bytes() == before


def test_products_stay_and_common_tags_are_followed(call):
    source = 'Box 20*30*40 m<sup>2</sup> for <name><!-- no -->\n\n<div style="page-break-after: always"></div>\n\nEnd'
    call("write_file", path="a.pdf", content=source), call("write_file", path="a.docx", content=source)
    assert call("read_text_file", path="a.docx") == "Box 20*30*40 m^2 for <name>\n\nEnd\n"
    assert [page.split()[0] for page in pdftotext("a.pdf").split("\f")[:-1]] == ["Box", "End"]


def test_bold_words_a_tick_and_an_appended_row(call):
    make_order()
    document = docx.Document("a.docx")
    field = '<w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox/></w:ffData></w:fldChar>'
    field += '<w:fldChar w:fldCharType="end"/>'
    document.paragraphs[1]._p.append(docx.oxml.parse_xml(f"<w:r {docx.oxml.ns.nsdecls('w')}>{field}</w:r>"))
    document.paragraphs[2].add_run(" for Jo’s 5\xa0000")
    document.save("a.docx")
    assert "+1. Clay☒" in edit(call, "☐", "☒")
    edit(call, "Terms apply", "**Terms** apply")
    call("write_file", path="a.docx", content="| Pot | 2 |", append=True)
    assert "1 occurrences" in call("replace_in_files", path=".", pattern="Jo's 5 000", replacement="all")
    document = docx.Document("a.docx")
    assert [(run.text, run.bold) for run in document.paragraphs[0].runs] == [("Terms", True), (" apply.", None)]
    assert [cell.text for cell in document.tables[0].rows[-1].cells] == ["Pot", "2"]


def test_a_removed_paragraph_leaves_its_bookmark_and_its_page_break(call):
    document = docx.Document()
    paragraph = document.add_paragraph()
    paragraph.add_run().add_break(docx.enum.text.WD_BREAK.PAGE), paragraph.add_run("Annex")
    paragraph._p.append(docx.oxml.OxmlElement("w:bookmarkEnd"))
    document.add_paragraph("Rest")
    document.save("a.docx")
    edit(call, "Annex\n", "")
    body = docx.Document("a.docx").element.xml
    assert [word in body for word in ("Annex", "bookmarkEnd", 'w:type="page"')] == [False, True, True]
