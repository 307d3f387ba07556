"""The stores of vectors."""

import json
import random
import re
import sysconfig
import time
from pathlib import Path

import fs_speed
from rig import BIN, EMBEDDING_MODEL, Json, output


def library_lines() -> list[str]:
    """Real English and code of any amount: the lines of Python's own library."""
    paths = sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py"))
    lines = (line.strip() for path in paths for line in path.read_text(errors="ignore").splitlines())
    return [line for line in dict.fromkeys(lines) if re.fullmatch(r"[A-Za-z#][A-Za-z ,.']{24,60}", line)]


def vectors() -> Json:
    words = [line.split() for line in library_lines()]
    phrases = sorted({" ".join(line[start : start + 3]) for line in words for start in range(0, len(line) - 2, 2)})
    Path("texts").write_text("\n".join(random.Random(1).sample(phrases, 100_200)))
    report: Json = json.loads(output(BIN / "vector-search", EMBEDDING_MODEL, "texts"))
    return report


def search() -> Json:
    lines = library_lines()
    Path("notes").mkdir()
    for number in range(200):
        Path(f"notes/{number}.txt").write_text("\n".join(lines[number * 60 :][:60]))
    server = fs_speed.Server([f"{BIN}/search-server", "notes", "--embedding-model", str(EMBEDDING_MODEL)])
    start = time.perf_counter()
    chunks = json.loads(server.call("index_folder", path="."))["result"]["structuredContent"]["chunks"]
    seconds, size = time.perf_counter() - start, sum(path.stat().st_size for path in Path("notes").iterdir())
    query = fs_speed.median_ms(50, lambda: server.call("semantic_search", query="close an idle connection"), "preview")
    again = fs_speed.median_ms(3, lambda: server.call("index_folder", path="."), "unchanged")
    server.close()
    rates = {"passages_per_s": round(chunks / seconds), "kb_per_s": round(size / seconds / 1000)}
    return {"passages": chunks, **rates, "query_ms": query, "unchanged_ms": again}
