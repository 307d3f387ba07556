"""Each of the first set of whole jobs can be met with the tools alone. The model is scripted, and stands for a capable one."""

import importlib
import json
import re
import runpy
import sys
from pathlib import Path

import pypdf
import pytest
from support import EMBEDDING_MODEL, calls, events, put, sdk

CONFORMANCE = Path(__file__).resolve().parent.parent
sys.path.append(str(CONFORMANCE / "checks"))
work_jobs, work_kit = map(importlib.import_module, ("work_jobs", "work_kit"))
JOBS = {job.name: job for job in runpy.run_path(str(CONFORMANCE / "cases/jobs/shared.py"))["jobs"]()}

RECEIPTS = {
    "Cafe Nube": ("4 May 2026", "18.40"),
    "Railway Co": ("2026-05-05", "86.00"),
    "Hotel Lago": ("May 7, 2026", "312.60"),
    "Quick Cabs": ("8 May 2026", "27.15"),
    "Papyrus": ("2026-05-11", "9.99"),
}
ASKED = [
    {"name": "who", "question": "Who was paid?"},
    {"name": "day", "question": "When?", "type": "date"},
    {"name": "paid", "question": "How much?", "type": "number"},
]


def query(paths, sql):
    return "query_tables", {"paths": paths, "sql": sql}


def each(folder, **arguments):
    return "for_each_file", {"paths": [folder], **arguments}


def replace(path, old, new):
    return "edit_file", {"path": path, "edits": [{"oldText": old, "newText": new}]}


# For each job, the calls of each turn. The answer is the last result.
SCRIPTS = {
    "table-sum": [query(["exports/orders.csv"], "SELECT SUM(Total) FROM t WHERE Town = 'Cork' AND Placed < '2026-04'")],
    "table-as-saved": [query(["ventas.csv"], "SELECT COUNT(*) FROM t WHERE Importe > 150 AND month(Fecha) = 2")],
    "table-group": [
        (
            "save_table",
            {
                "paths": ["Orders.xlsx"],
                "sql": "SELECT Town, SUM(Total) FROM Orders GROUP BY 1",
                "destination": "towns.xlsx",
            },
        )
    ],
    "table-join": [
        query(["class.xlsx", "consent forms.csv"], "SELECT Pupil FROM class EXCEPT SELECT Child FROM consent_forms")
    ],
    "table-add-row": [("edit_table", {"path": "marks.xlsx", "sql": "INSERT INTO t VALUES ('Ola Berg', 71, 64)"})],
    "log-worst": [
        query(["app.log"], "SELECT field3, COUNT(*) FROM t WHERE field2 = 'ERROR' GROUP BY 1 ORDER BY 2 DESC LIMIT 1")
    ],
    "each-to-table": [each("trip", questions=ASKED, saveAs="expenses.csv")],
    "each-total": [each("trip", questions=ASKED, sql="SELECT SUM(paid) FROM t")],
    "each-rename": [each("trip", questions=ASKED, renameTo="{day}")],
    "each-sort": [
        each(
            "reviews",
            questions=[{"name": "mood", "question": "Mood?", "choices": ["happy", "unhappy"]}],
            moveTo="{mood}",
        )
    ],
    "long-other-words": [
        ("find_passages", {"paths": ["Handbook.docx"], "question": "How much bereavement leave do we get?"})
    ],
    "long-summary": [("read_in_pieces", {"paths": ["diary.txt"], "question": "What happened?"})],
    "write-word": [
        ("write_file", {"path": "letter.docx", "content": "Dear Ms Quinn,\n\nThe tap has leaked since 2 June."})
    ],
    "tidy-by-type": [each("Downloads", moveTo="Downloads/{extension}")],
    "rename-pattern": [each("tape", renameTo="take-{number:02}")],
    "by-age": [each("desk", where="days_old > 365", moveTo="attic")],
    "duplicates": [("query_files", {"paths": ["."], "sql": "SELECT path, copy_of FROM t WHERE copy_of IS NOT NULL"})],
    "join-files": [("join_files", {"paths": ["book/*.md"], "destination": "book.md"})],
    "zip": [("create_archive", {"paths": ["claim"], "destination": "claim.zip"})],
    "three-things": [
        replace("index.html", "9 to 5", "9 to 6"),
        ("delete_path", {"path": "draft.html"}),
        ("move_file", {"source": "logo.png", "destination": "img/logo.png"}),
    ],
    "unclear": [("search_files", {"path": ".", "pattern": "budget"})],
    "other-language": [replace("courses.txt", "lait\n", "")],
    "follow-up": [("query_files", {"paths": ["*.log"], "sql": "SELECT path FROM t WHERE days_old > 30"})],
}
FOLLOW_UP = [("delete_path", {"paths": ["b.log", "c.log"]})]


def capable(script):
    def reply(request):
        last = request["messages"][-1]
        if last["role"] == "tool":
            return last["content"]
        if "tools" in request:
            return calls(*script)
        if "response_format" not in request:
            return "\n".join(line for line in last["content"].splitlines() if "quiet day" not in line)
        if who := next((who for who in RECEIPTS if who in last["content"]), None):
            return json.dumps({"who": who, "day": RECEIPTS[who][0], "paid": RECEIPTS[who][1]})
        return json.dumps({"mood": "unhappy" if re.search("broke|never|Not as", last["content"]) else "happy"})

    return reply


@pytest.mark.parametrize("name", JOBS)
def test_a_capable_model_meets_the_job_with_the_tools_alone(name, endpoint):
    job = JOBS[name]
    work_jobs.make(job, Path.cwd())
    before = work_jobs.read_all(Path.cwd())
    for turn, (prompt, script) in enumerate(zip(job.prompts, [SCRIPTS[name], FOLLOW_UP], strict=False)):
        flags = ["--yes", "--embedding-model", EMBEDDING_MODEL, *["--continue"] * turn]
        done = events("run", prompt, *endpoint(capable(script)).flags, *flags)
    assert work_jobs.judge(job, before, work_jobs.read_all(Path.cwd()), done["answer"]) == ([], [])


def test_done_has_the_page_that_the_answer_is_on(endpoint):
    Path("lease.pdf").write_bytes(work_kit.pdf("The flat is let.", "The deposit is 1,450."))
    model = endpoint(calls(("read_text_file", {"path": "lease.pdf"})), "It is 1450.")
    done = events("run", "And?", *model.flags)
    assert done["sources"] == [{"path": "lease.pdf", "places": ["Page 2"]}]
    assert "Sources: lease.pdf (Page 2)" in done["stderr"]


def test_run_exits_with_3_when_a_part_is_not_done(endpoint):
    put("a.txt", "a")
    done = events("run", "Delete it", *endpoint(calls(("delete_path", {"path": "a.txt"})), "Done.").flags, code=3)
    assert (done["stop_reason"], len(done["not_done"])) == ("answered", 1)


def test_a_file_plan_is_an_event(endpoint):
    put("in/a.txt", "a")
    done = events("run", "Move it", *endpoint(calls(each("in", moveTo="out")), "Done.").flags, "--yes")
    [plan] = done["file_plan"]
    assert (plan["action"], plan["files"]) == ("move", [{"source": "in/a.txt", "destination": "out/a.txt"}])


def test_joined_pdfs_open_in_another_reader_with_all_their_pages():
    Path("a.pdf").write_bytes(work_kit.pdf("One", "Two"))
    Path("b.pdf").write_bytes(work_kit.pdf("Three"))
    with sdk("fs-server", ".") as call:
        call("join_files", paths=["b.pdf", "a.pdf"], destination="all.pdf")
    assert [page.extract_text().strip() for page in pypdf.PdfReader("all.pdf", strict=True).pages] == [
        "Three",
        "One",
        "Two",
    ]
