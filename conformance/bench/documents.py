"""Reading documents, beside markitdown and pdftotext, on the files below the folder that `DOCUMENTS` names."""

import collections
import json
import os
import re
import shutil
import statistics
import subprocess
import time
import unicodedata
from pathlib import Path

import fs_speed
from rig import BIN, TOOLS, Json

ENDINGS = {".pdf", ".docx", ".xlsx", ".xls", ".pptx", ".odt", ".ods", ".rtf", ".epub", ".ipynb"}
MAX_FILE_BYTES = 4 << 20
SEARCHED = 1000
# One process converts them all, and its start is not counted.
MARKITDOWN = """
import json, sys, time, markitdown
converter, texts = markitdown.MarkItDown(), []
start = time.perf_counter()
for path in sys.argv[1:]:
    try:
        texts.append(converter.convert(path).markdown)
    except Exception:
        texts.append("")
json.dump([texts, time.perf_counter() - start], sys.stdout)
"""


def words(text: str) -> collections.Counter[str]:
    return collections.Counter(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))


def pdftotext(path: Path) -> str:
    return subprocess.run(["pdftotext", path, "-"], capture_output=True, check=False).stdout.decode(errors="replace")


def ours(server: fs_speed.Server, path: Path) -> str:
    result = json.loads(server.call("read_text_file", path=str(path)))["result"]
    return "" if result.get("isError") else str(result["content"][0]["text"])


def second_search_ms(folder: Path) -> float | None:
    server = fs_speed.Server([f"{BIN}/fs-server", str(folder)])
    server.call("grep_files", path=".", pattern="zzneedle")
    median = fs_speed.median_ms(9, lambda: server.call("grep_files", path=".", pattern="zzneedle"), "No matches")
    server.close()
    return median


def searches(texts: dict[Path, str]) -> Json:
    readable = [path for path, text in texts.items() if text]
    for folder in ("documents", "plain"):
        Path(folder).mkdir()
    for number in range(SEARCHED):
        path = readable[number % len(readable)]
        shutil.copy(path, f"documents/{number}{path.suffix}")
        Path(f"plain/{number}.txt").write_text(texts[path], encoding="utf-8")
    # A file that has just been written is not remembered.
    time.sleep(3)
    return {folder: second_search_ms(Path(folder).resolve()) for folder in ("documents", "plain")}


def documents() -> Json:
    top = Path(os.environ["DOCUMENTS"])
    found = [path for path in sorted(top.rglob("*")) if path.suffix.lower() in ENDINGS and path.is_file()]
    paths = list({path.read_bytes(): path for path in found if path.stat().st_size <= MAX_FILE_BYTES}.values())

    server = fs_speed.Server([f"{BIN}/fs-server", str(top), "--reply-kb", "100000"])
    start = time.perf_counter()
    texts = {path: ours(server, path) for path in paths}
    seconds = time.perf_counter() - start
    server.close()
    peer = subprocess.run([TOOLS / "markitdown/bin/python", "-c", MARKITDOWN, *paths], capture_output=True, check=True)
    marked, marked_seconds = json.loads(peer.stdout)
    plain = {path: words(pdftotext(path)) for path in paths if path.suffix.lower() == ".pdf"}

    by_a_peer = [path for path, text in zip(paths, marked, strict=True) if words(text) or plain.get(path)]
    missed = [path.name for path in by_a_peer if not words(texts[path])]
    shares = [(words(texts[path]) & theirs).total() / theirs.total() for path, theirs in plain.items() if theirs]
    return {
        "files": len(paths),
        "read by us": sum(map(bool, texts.values())),
        "read by a peer": len(by_a_peer),
        "of those, missed by us": missed,
        "pdfs with words": len(shares),
        "share of pdftotext's words": {"median": statistics.median(shares), "mean": statistics.mean(shares)},
        "seconds": {"ours": round(seconds, 2), "markitdown": round(marked_seconds, 2)},
        "second search, ms": searches(texts),
    }
