"""What the editor has that the disk has not: selections, and unsaved text."""

import asyncio
from pathlib import Path

import pytest
from acp import schema
from editor import Editor, new, say
from support import calls, put, run

READ = ("read_text_file", {"path": "a.txt"})
EDIT = ("edit_file", {"path": "a.txt", "edits": [{"oldText": "one", "newText": "ONE"}]})


def editor_with(text, answers=(), can_write=True):
    editor = Editor(*answers, fs={"readTextFile": True, "writeTextFile": can_write})
    editor.unsaved[Path("a.txt").resolve()] = text
    return editor


def converse(editor, model, *prompts, flags=("--yes",)):
    async def work():
        async with editor.agent(*model.flags, *flags) as agent:
            session = await new(agent)
            for prompt in prompts:
                prompt() if callable(prompt) else await say(
                    agent, session, *([prompt] if isinstance(prompt, str) else prompt)
                )

    asyncio.run(work())
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]


@pytest.mark.parametrize(
    ("ending", "heading"),
    [
        ("", "Contents of a.rs:"),
        ("#L10:20", "Selected in a.rs, lines 10 to 20."),
        ("#L10-L20", "Selected in a.rs, lines 10 to 20."),
        ("?symbol=Oven%3A%3Aheat#L7", 'Selected in a.rs, the symbol "Oven::heat", line 7.'),
    ],
)
def test_a_selection_says_where_it_is(endpoint, ending, heading):
    model = endpoint("Seen.")
    resource = {"uri": put("a.rs").as_uri() + ending, "text": "heat();"}
    converse(Editor(), model, ("Explain", schema.EmbeddedResourceContentBlock(type="resource", resource=resource)))
    assert heading in model.requests[0]["messages"][-1]["content"]


def test_a_read_gives_the_unsaved_text_and_saves_nothing(endpoint):
    file = put("a.txt", "one\n")
    model = endpoint(calls(READ, ("read_text_file", {"path": "a.txt", "tail": 1})), "Seen.")
    whole, tail = converse(editor_with("one\ntyped\n"), model, "What is in a.txt?", flags=["--passages"])
    assert (whole.strip(), tail.strip()) == ("one\ntyped", "typed")
    assert "typed" in model.requests[0]["messages"][-1]["content"], "a passage has it too"
    assert file.read_text() == "one\n"


@pytest.mark.parametrize("can_write", [True, False])
def test_an_edit_keeps_the_unsaved_text_and_so_does_its_undo(endpoint, can_write):
    file = put("a.txt")
    file.write_bytes(b"\xef\xbb\xbfone\r\n")
    editor, states = editor_with("one\ntyped", can_write=can_write), []
    model = endpoint(calls(EDIT), calls(READ), "Done.")
    note = lambda: states.append(file.read_bytes())
    _, read = converse(editor, model, "Edit a.txt", note, "/undo", note)
    assert states == [b"\xef\xbb\xbfONE\r\ntyped\r\n", b"\xef\xbb\xbfone\r\ntyped\r\n"]
    assert "ONE" in read, "an editor that has yet to reload does not bring the old text back"
    assert ("ONE" in editor.unsaved[file]) == can_write
    assert "saved first" in editor.text() and "save_editor_text" in run("fs-server", "history").stdout


def test_a_file_is_not_replaced_over_text_that_was_typed_since_it_was_read(endpoint):
    file, editor = put("a.txt", "one\n"), editor_with("one\n")
    write = calls(("write_file", {"path": "a.txt", "content": "new\n"}))
    model = endpoint(calls(READ), "Seen.", write, "Refused.")
    results = converse(editor, model, "Read a.txt", lambda: editor.unsaved.update({file: "one\ntyped\n"}), "Rewrite it")
    assert "unsaved text" in results[-1]
    assert file.read_text() == "one\n" and "typed" in editor.unsaved[file]


@pytest.mark.parametrize(
    "change",
    [("delete_path", {"path": "a.txt"}), ("replace_in_files", {"path": ".", "pattern": "one", "replacement": "1"})],
    ids=["delete", "replace in a folder"],
)
def test_other_changes_keep_the_unsaved_text_for_an_undo(endpoint, change):
    file = put("a.txt", "one\n")
    converse(editor_with("one\ntyped\n"), endpoint(calls(change), "Done."), "Go", "/undo")
    assert file.read_text() == "one\ntyped\n"


def test_a_file_that_the_editor_reads_in_another_encoding_is_not_taken_for_unsaved(endpoint):
    file = put("a.txt")
    text = "one café, très chère crème brûlée à côté de la fenêtre\n" * 5
    file.write_bytes(text.encode("cp1252"))
    converse(editor_with(file.read_bytes().decode(errors="replace")), endpoint(calls(EDIT), "Done."), "Go")
    assert "café" in file.read_bytes().decode("cp1252") and "save_editor_text" not in run("fs-server", "history").stdout


SECOND_EDIT = ("edit_file", {"path": "a.txt", "edits": [{"oldText": "two", "newText": "TWO"}]})


def test_an_editor_that_has_not_reloaded_does_not_take_back_a_command_or_another_session(endpoint):
    file = put("a.txt", "one\ntwo\n")
    model = endpoint(calls(("run_command", {"command": "echo three >> a.txt"})), calls(EDIT), "Done.")
    converse(editor_with("one\ntwo\n"), model, "Go", flags=["--yes", "--allow", "run_command"])
    converse(editor_with("one\ntwo\n"), endpoint(calls(SECOND_EDIT), "Done."), "Go")
    assert file.read_text() == "ONE\nTWO\nthree\n"


def test_an_edit_that_fails_saves_nothing(endpoint):
    file = put("a.txt", "one\n")
    converse(editor_with("scratch\n"), endpoint(calls(EDIT), "No."), "Go")
    assert file.read_text() == "one\n"


def test_a_read_of_one_line_is_no_leave_to_replace_the_unsaved_rest(endpoint):
    file, editor = put("a.txt", "one\n"), editor_with("one\n")
    head, write = ("read_text_file", {"path": "a.txt", "head": 1}), ("write_file", {"path": "a.txt", "content": "new"})
    model = endpoint(calls(READ), "Seen.", calls(head), calls(write), "No.", calls(READ), calls(write), "Done.")
    states = []
    typing, note = lambda: editor.unsaved.update({file: "one\ntyped\n"}), lambda: states.append(file.read_text())
    converse(editor, model, "Read", typing, "Rewrite", note, "Again", note)
    assert states == ["one\n", "new"]


def test_the_undo_of_a_deleted_folder_has_its_unsaved_text(endpoint):
    file, editor = put("d/a.txt", "one\n"), editor_with("")
    editor.unsaved[file] = "one\ntyped\n"
    converse(editor, endpoint(calls(("delete_path", {"path": "d", "recursive": True})), "Done."), "Go", "/undo")
    assert file.read_text() == "one\ntyped\n"


def test_an_undo_does_not_pass_under_text_that_was_typed_since(endpoint):
    file, editor = put("a.txt", "one\n"), editor_with("one\n")
    converse(
        editor, endpoint(calls(EDIT), "Done."), "Go", lambda: editor.unsaved.update({file: "ONE\ntyped\n"}), "/undo"
    )
    assert file.read_text() == "ONE\ntyped\n" and "changed since" in editor.text()
