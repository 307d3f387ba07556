"""Tables from real writers, and what we save and edit in real readers."""

import contextlib
import csv
import json
import os
import random
import sqlite3
import zipfile
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font, PatternFill
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table
from support import convert, put, sdk


@pytest.fixture
def call():
    with sdk("fs-server", ".") as call:
        yield call


def rows_of(reply):
    return [line[2:-2].split(" | ") for line in reply.splitlines() if line.startswith("| ")][1:]


def save(name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return book


def values(name, sheet=0):
    return list(openpyxl.load_workbook(name, data_only=True).worksheets[sheet].values)


def parts(name):
    with zipfile.ZipFile(name) as package:
        return {part: package.read(part) for part in package.namelist()}


def computed_by_libreoffice(*names):
    """Copies in `again` whose every result is LibreOffice's own. openpyxl drops the stored ones."""
    os.mkdir("bare")
    for name in names:
        openpyxl.load_workbook(name).save(f"bare/{name}")
    convert("xlsx", *(f"bare/{name}" for name in names), folder="again")


def test_each_kind_of_workbook_gives_the_same_table(call):
    rows = [("Costs",), (), ("Day", "Team", "Zip", "Paid"), (date(2026, 3, 4), "Quay", "01234", 0.1)]
    book = save(
        "a.xlsx", Costs=[*rows, (datetime(2026, 3, 5, 9, 30), None, "90210", 0.2), (None, None, None, "=SUM(D4:D5)")]
    )
    book.active.merge_cells("B4:B5")
    book.save("a.xlsx")
    convert("xls", "a.xlsx"), convert("ods", "a.xlsx")
    for name in ("a.xlsx", "a.xls", "a.ods"):
        reply = call("query_tables", paths=[name], sql="SELECT max(Day), min(Zip), sum(Paid), count(*) FROM Costs")
        assert rows_of(reply) == [["2026-03-05 09:30:00", "01234", "0.3", "2"]], name
    assert rows_of(call("query_tables", paths="a.xlsx", sql="SELECT Team FROM t")) == [["Quay"], ["Quay"]]


def test_a_database_is_read_with_its_log_and_left_alone(call):
    with contextlib.closing(sqlite3.connect("shop.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE a (n); CREATE TABLE b (v TEXT)")
        database.executescript("INSERT INTO a VALUES (9007199254740993), (NULL); INSERT INTO b VALUES ('1.10')")
        before = {path: path.read_bytes() for path in Path().iterdir()}
        reply = call("query_tables", paths=["shop.db"], sql="SELECT max(n), count(*), v FROM a, b")
        assert rows_of(reply) == [["9007199254740993", "2", "1.10"]]
        assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_glob_names_what_it_left_out(call):
    (
        put("m/jan.csv", "n\n1\n"),
        put("m/feb.csv", "n\n2\n"),
        put("m/passwords.csv", "n\n4\n"),
        put("m/bad.csv", 'n\n"8\n'),
    )
    reply = call("query_tables", paths=["m/*.csv"], sql="SELECT sum(n) FROM t")
    assert rows_of(reply) == [["3"]]
    assert "m/passwords.csv" in reply
    assert "bad.csv cannot be read as a table: the quote that opens in line 2" in reply


def test_a_file_that_changes_is_read_again(call):
    for number in range(1, 5):
        put("a.csv", f"n\n{number}\n")
        assert rows_of(call("query_tables", paths=["a.csv"], sql="SELECT n FROM t")) == [[str(number)]]


def test_each_saved_format_reads_back_and_has_no_formula(call):
    put("a.csv", "who,day,n,ok\n=1+1,31.12.2026,1.5,true\nZoë \x01_x0041_,,-2,false\n")
    wanted = rows_of(call("query_tables", paths="a.csv", sql="SELECT * FROM t"))
    for name in ("b.csv", "b.tsv", "b.xlsx", "b.json", "b.jsonl"):
        call("save_table", paths="a.csv", sql="SELECT * FROM t", destination=name)
        assert rows_of(call("query_tables", paths=name, sql="SELECT * FROM t")) == wanted, name
    assert Path("b.csv").read_text().splitlines()[1] == "'=1+1,2026-12-31,1.5,true"
    assert json.loads(Path("b.json").read_text())[0] == {"who": "=1+1", "day": "2026-12-31", "n": 1.5, "ok": True}
    convert("xlsx", "b.xlsx", folder="again")
    assert values("b.xlsx")[1] == values("again/b.xlsx")[1] == ("=1+1", datetime(2026, 12, 31), 1.5, True)
    call("save_table", paths="a.csv", destination="b.csv", fails="never overwritten")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_edit_keeps_a_csv_files_encoding(call, encoding):
    text = "Größe;Preis\r\n" + "Käse, würzig;1,50\r\n" * 20 + "Öl;7,00\r\n"
    Path("a.csv").write_bytes(text.encode(encoding))
    reply = call("edit_table", path="a.csv", sql="UPDATE t SET Größe = 'Süß', Preis = 8 WHERE Größe = 'öl'")
    assert Path("a.csv").read_bytes() == text.replace("Öl;7", "Süß;8").encode(encoding)
    assert "-| 22 | Öl | 7 |\n+| 22 | Süß | 8 |" in reply
    with open("a.csv", encoding=encoding, newline="") as file:
        assert len(list(csv.reader(file, delimiter=";"))) == 22


FORMULAS = """SUM(Data!B:B) AVERAGE(Data!B1:B4) MIN(Data!B1:B4)-MAX(Data!B1:B4,1) COUNT(Data!A1:B9)&COUNTA(Data!A1:B9) -Data!B1^2+50%
    ROUND(Data!B2*1.005,2) ROUNDUP(Data!B3/3,1) ROUNDDOWN(-Data!B3/3,0) INT(-Data!B2) ABS(Data!B3) PRODUCT(Data!B1:B2)
    IF(Data!B1>1,"yes","no") IFERROR(Data!B1/Data!B9,7) AND(Data!B1>0,NOT(Data!A1="PEN")) Data!A1&Data!B1 Rate*2
    SUMIF(Data!A:A,"pen",Data!B:B) COUNTIF(Data!B1:B4,">=2") SUMIFS(Data!B1:B4,Data!A1:A4,"Pen",Data!B1:B4,"<3")
    VLOOKUP("ink",Data!A1:B4,2,FALSE) IFERROR(VLOOKUP("cap",Data!A:B,2,0),Data!B1) YEAR(Data!B1+46000)+MONTH(Data!B1+46000)
    CONCATENATE(Data!A2,Data!B1) AVERAGEIF(Data!A1:A4,"pen",Data!B1:B4) Data!B1/Data!B9""".split()


def test_the_results_that_an_edit_stores_are_libreoffices(call):
    data = [("pen", 1), ("ink", 2.5), ("pen", -4), ("pad", "none")]
    book = save("a.xlsx", Results=[("=" + formula,) for formula in FORMULAS], Data=data)
    book.defined_names["Rate"] = DefinedName("Rate", attr_text="Data!$B$2")
    book.save("a.xlsx")
    call("edit_table", path="a.xlsx", sheet="data", cells={"B1": 2, "B2": 1.5, "B3": "-8"})
    computed_by_libreoffice("a.xlsx")
    for formula, (ours,), (theirs,) in zip(FORMULAS, values("a.xlsx"), values("again/a.xlsx"), strict=True):
        assert ours == pytest.approx(theirs), formula


def test_a_result_that_cannot_be_computed_is_dropped_and_others_keep_their_bytes(call):
    save(
        "bare.xlsx",
        S=[("n", "roman", "size"), (4, "=ROMAN(A2)", "=LEN(B2)")],
        Far=[("=S!C2*2",)],
        Other=[("=ROMAN(9)",)],
    )
    convert("xlsx", "bare.xlsx", folder="saved")
    before = parts("saved/bare.xlsx")
    reply = call("edit_table", path="saved/bare.xlsx", sql="UPDATE S SET n = 8")
    assert "3 formulas have no result until a spreadsheet program opens the file: S!B2, S!C2, Far!A1" in reply
    assert [values("saved/bare.xlsx", sheet)[-1] for sheet in (0, 2)] == [(8, None, None), ("IX",)]
    changed = {name for name, content in parts("saved/bare.xlsx").items() if content != before[name]}
    assert changed == {"xl/workbook.xml", "xl/worksheets/sheet1.xml", "xl/worksheets/sheet2.xml"}
    assert "'=LEN(B2)' in row 2" in call("query_tables", paths="saved/bare.xlsx", sql="SELECT sum(size) FROM S")
    convert("xlsx", "saved/bare.xlsx", folder="again")
    assert values("again/bare.xlsx", 1) == [(8,)]


def make_stock(name, items):
    """A table under a title, with a formula in each row, a total, a chart, rules and a sheet that refers to it."""
    last = len(items) + 3
    rows = [(item, count, f"=B{row}*2") for row, (item, count) in enumerate(items, 4)]
    summary = [(f"=Stock!C{last + 1}",), (f"=COUNTA(Stock!A4:A{last})",), ("=SUM(Counts)",)]
    book = save(
        name, Stock=[("Stock",), (), ("item", "n", "twice"), *rows, ("Total", None, f"=SUM(C4:C{last})")], Sums=summary
    )
    sheet = book["Stock"]
    for row in range(4, last + 1):
        sheet.cell(row, 2).font, sheet.cell(row, 2).number_format = Font(bold=True), "0.0"
    sheet.column_dimensions["A"].width = 33
    sheet.merge_cells(f"A{last + 1}:B{last + 1}")
    sheet[f"A{last + 1}"].comment = Comment("Checked", "A")
    sheet.conditional_formatting.add(f"A4:C{last}", FormulaRule(["$B4>5"], fill=PatternFill(bgColor="FF0000")))
    sheet.add_table(Table(displayName="Items", ref=f"A3:C{last}"))
    book.defined_names["Counts"] = DefinedName("Counts", attr_text=f"Stock!$B$4:$B${last}")
    chart = BarChart()
    chart.add_data(Reference(sheet, min_col=2, min_row=4, max_row=last))
    sheet.add_chart(chart, f"A{last + 4}")
    book.save(name)


def test_after_random_edits_everything_refers_to_the_right_rows(call):
    wanted = {}
    for seed in range(int(os.environ.get("WORKBOOK_SEEDS", 10))):
        dice, name = random.Random(seed), f"{seed}.xlsx"
        items = [(f"item {index}", dice.randint(1, 9)) for index in range(dice.randint(2, 6))]
        make_stock(name, items)
        # openpyxl stores no results. After this edit every formula has one.
        call("edit_table", path=name, sql="UPDATE Stock SET n = n + 1")
        items = [(item, count + 1) for item, count in items]
        for step in range(3):
            statements, (item, _), count = [], dice.choice(items), dice.randint(10, 99)
            if dice.random() < 0.6 and len(items) > 2:
                statements.append(f"DELETE FROM Stock WHERE item = '{item}'")
                items = [other for other in items if other[0] != item]
            else:
                statements.append(f"UPDATE Stock SET n = {count + step * 100} WHERE item = '{item}'")
                items = [(other, count + step * 100 if other == item else n) for other, n in items]
            for index in range(dice.choice([0, 0, 1, 2])):
                items.append((f"new {step} {index}", count))
                statements.append(f"INSERT INTO Stock (item, n) VALUES {items[-1]}")
            call("edit_table", path=name, sql="; ".join(statements))
        wanted[name] = items
    computed_by_libreoffice(*wanted)
    for name, items in wanted.items():
        total, last = sum(count for _, count in items), len(items) + 3
        rows = [*((item, count, count * 2) for item, count in items), ("Total", None, total * 2)]
        for file in (name, f"again/{name}"):
            assert values(file)[3:] == rows, file
            assert values(file, 1) == [(total * 2,), (len(items),), (total,)], file
        sheet = openpyxl.load_workbook(name)["Stock"]
        [rule] = sheet.conditional_formatting
        assert (str(rule.sqref), rule.rules[0].formula, sheet.tables["Items"].ref) == (
            f"A4:C{last}",
            ["$B4>5"],
            f"A3:C{last}",
        )
        assert (str(sheet.merged_cells), sheet[f"A{last + 1}"].comment.text) == (f"A{last + 1}:B{last + 1}", "Checked")
        assert (sheet[f"B{last}"].font.b, sheet[f"B{last}"].number_format, sheet.column_dimensions["A"].width) == (
            True,
            "0.0",
            33,
        )
        [chart] = sheet._charts
        assert (chart.series[0].val.numRef.f, chart.anchor._from.row) == (f"'Stock'!$B$4:$B${last}", last + 3)


def test_a_new_column_joins_the_excel_table_and_a_date_is_a_date(call):
    make_stock("a.xlsx", [("mug", 1), ("jug", 2)])
    sql = "ALTER TABLE t ADD COLUMN due; UPDATE t SET due = iif(n = 1, '2027-02-03', '=A1')"
    call("edit_table", path="a.xlsx", sheet="Stock", sql=sql)
    sheet = openpyxl.load_workbook("a.xlsx")["Stock"]
    assert [(cell.value, cell.data_type) for cell in sheet["D"][2:5]] == [
        ("due", "s"),
        (datetime(2027, 2, 3), "d"),
        ("=A1", "s"),
    ]
    assert (sheet.tables["Items"].ref, sheet.tables["Items"].column_names[-1]) == ("A3:D5", "due")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"sql": "DELETE FROM S WHERE n = 1"}, "the formula in S!B3 refers to B2"),
        ({"sql": "DELETE FROM S WHERE n = 4"}, "E5 lies beside the table"),
        ({"sheet": "S", "cells": {"F5": 1}}, "F5 is covered by the merged cells E5:F5"),
        ({"sheet": "S", "cells": {"A2": "=SUM(1;2"}}, "formula for A2 is not well formed"),
        ({"sheet": "S", "cells": {"2B": 1}}, "address such as B7"),
        ({"sheet": "Locked", "cells": {"A1": 1}}, "protected"),
        ({"cells": {"A1": 1}}, "Give one of these as sheet: S, Locked"),
    ],
)
def test_an_edit_that_would_break_something_is_refused_by_name(call, arguments, reason):
    rows = [("n", "balance"), (1, "=A2"), (2, "=B2+A3"), (3, 9), (4, 9, None, None, "aside")]
    book = save("a.xlsx", S=rows, Locked=[("x",)])
    book["S"].merge_cells("E5:F5")
    book["Locked"].protection.sheet = True
    book.save("a.xlsx")
    before = Path("a.xlsx").read_bytes()
    call("edit_table", path="a.xlsx", **arguments, fails=reason)
    assert Path("a.xlsx").read_bytes() == before


def test_what_a_format_means_is_kept_or_said(call):
    book = save("a.xlsx", S=[("zip", "paid", "time"), (1234, 5, 1.5), (90210, 6, 0.25)])
    for cell, code in {"A2": "00000", "B2": '"$"0', "B3": "0 [$€-407]", "C2": "[h]:mm"}.items():
        book["S"][cell].number_format = code
    book.save("a.xlsx")
    reply = call("query_tables", paths="a.xlsx", sql="SELECT min(zip), sum(paid), sum(time) FROM t")
    assert rows_of(reply) == [["01234", "11", "1.75"]]
    assert "mixes $ and €" in reply
    assert "counted in days" in reply
    book["S"]["B2"] = 5.2
    book.save("b.xlsx")
    assert "S!B2: 5 and 5.2" in call("compare_files", a="a.xlsx", b="b.xlsx")


def test_rows_under_a_merged_cell_change_together(call):
    book = save("a.xlsx", S=[("id", "item"), (1001, "x"), (None, "y"), (1002, "z")])
    book["S"].merge_cells("A2:A3")
    book.save("a.xlsx")
    call("edit_table", path="a.xlsx", sql="DELETE FROM t WHERE item = 'x'", fails="merged cells A2:A3")
    call("edit_table", path="a.xlsx", sql="UPDATE t SET id = 7 WHERE item = 'x'", fails="same value")
    call("edit_table", path="a.xlsx", sql="UPDATE t SET id = 7 WHERE id = 1001")
    assert values("a.xlsx")[1:3] == [(7, "x"), (None, "y")]


def test_an_edit_shows_new_results_and_drops_no_remainder(call):
    save("a.xlsx", S=[("item", "n", "twice"), ("x", 50, "=B2*2"), ("y", 70, "=B3*2")])
    assert "+| 2 | x | 5 | 10 |" in call("edit_table", path="a.xlsx", sql="UPDATE t SET n = 5 WHERE item = 'x'")
    assert "replaced by plain values: S!C2" in call("edit_table", path="a.xlsx", cells={"C2": "$1,200.50"})
    assert values("a.xlsx")[1] == ("x", 5, 1200.5)
    call("edit_table", path="a.xlsx", sql="UPDATE t SET n = n / 60", fails="remainder")
