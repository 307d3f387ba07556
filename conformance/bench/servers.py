"""fs-server and mcp-core."""

import contextlib
import os
import resource
import shutil
import statistics
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import fs_speed
from rig import BIN, HERE, TOOLS, Json, free_port, megabytes, output, running


def files() -> Json:
    root = fs_speed.make_tree()
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    # The linker leaves its output in the page cache in large pieces, each of which counts whole once it is touched.
    installed = shutil.copy(BIN / "fs-server", Path.cwd())
    rows: Json = {"rg": fs_speed.measure_ripgrep(root), "ours": fs_speed.measure([str(installed), str(root)], root)}
    rows["official"] = fs_speed.measure(["mcp-server-filesystem", str(root)], root)
    server = fs_speed.Server([f"{BIN}/fs-server", str(root)])
    query = f"Which file has {fs_speed.NEEDLE} near the harbour?"
    wanted = {"tools": ["list_directory", "read_text_file"], "query": query, "nameBytes": 500, "passageBytes": 800}
    rows["ours"]["context_ms"] = fs_speed.median_ms(5, lambda: server.request("mcp-hearth/context", wanted), ".rare")
    server.close()
    with tempfile.TemporaryDirectory() as large:
        for copy in range(10):
            output("cp", "-al", root, f"{large}/{copy}")
        with Path(large, "huge.log").open("w") as log:
            log.write("line\n" * 20_000)
            log.seek(5 << 30)
            log.write("\nlast\n")
        server = fs_speed.Server([f"{BIN}/fs-server", large])
        tail = fs_speed.median_ms(9, lambda: server.call("read_text_file", path="huge.log", tail=1), "last")
        Path(large, "huge.log").unlink()
        rows["ours at ten times"] = {
            "tail_5gb_ms": tail,
            "find_ms": fs_speed.median_ms(3, lambda: server.call("search_files", path=".", pattern="*.rare"), "f49999"),
            "grep_ms": fs_speed.median_ms(
                3, lambda: server.call("grep_files", path=".", pattern=fs_speed.NEEDLE), "f49999"
            ),
            "peak_mb": megabytes(server.process.pid),
        }
        server.close()
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    return rows


def flood(calls: int, reads: bool) -> float:
    """The server's peak memory when calls are written as fast as it takes them."""
    server = fs_speed.Server([f"{BIN}/call-rate", "serve", "ours"])
    params = {"name": "echo", "arguments": {"text": "x" * 200}}

    def write() -> None:
        with contextlib.suppress(OSError, ValueError):
            for number in range(calls):
                server.send({"id": number + 10, "method": "tools/call", "params": params})

    threading.Thread(target=write, daemon=True).start()
    assert server.process.stdout
    for _ in range(calls if reads else 0):
        server.process.stdout.readline()
    time.sleep(0 if reads else 3)
    peak = megabytes(server.process.pid)
    server.process.kill()
    return peak


def calls() -> Json:
    tool = BIN / "call-rate"
    rates: dict[str, list[float]] = {"stdio ours": [], "stdio rmcp": [], "http ours": [], "http typescript": []}
    ours, theirs = free_port(), free_port()
    node = {"NODE_PATH": str(TOOLS / "node_modules")}
    with (
        running(f"http://127.0.0.1:{ours}/healthz", tool, "serve", "ours", f"127.0.0.1:{ours}"),
        running(f"http://127.0.0.1:{theirs}/healthz", "node", HERE / "echo-server.cjs", theirs, **node),
    ):
        for _ in range(5):
            rates["stdio ours"].append(float(output(tool, "stdio", 30_000, tool, "serve", "ours")))
            rates["stdio rmcp"].append(float(output(tool, "stdio", 30_000, tool, "serve", "bare")))
            rates["http ours"].append(float(output(tool, "http", 5000, f"http://127.0.0.1:{ours}/mcp")))
            rates["http typescript"].append(float(output(tool, "http", 5000, f"http://127.0.0.1:{theirs}/mcp")))
    memory = {
        "20,000 calls": flood(20_000, True),
        "200,000 calls": flood(200_000, True),
        "never reads": flood(200_000, False),
    }
    return {"calls_per_second": {name: statistics.median(all) for name, all in rates.items()}, "peak_mb": memory}


def tree() -> Json:
    """Searches of real source: every crate that cargo has unpacked, which includes llama.cpp."""
    root = Path(os.environ["SOURCE_TREE"])
    server = fs_speed.Server([f"{BIN}/fs-server", str(root)])
    rows: Json = {"ripgrep": output("rg", "--version").split()[1], "files": output("rg", "--files", root).count("\n")}
    searches: dict[str, tuple[str, Json, list[str]]] = {
        "name": ("search_files", {"pattern": "*.metal"}, ["--files", "--iglob", "*.metal"]),
        "word": ("grep_files", {"pattern": "ggml_threadpool_chunk_set"}, ["-n", "ggml_threadpool_chunk_set"]),
        "regex": ("grep_files", {"pattern": r"ggml_\w+_chunk_(set|add)\("}, ["-n", r"ggml_\w+_chunk_(set|add)\("]),
    }
    for name, (tool, arguments, flags) in searches.items():
        ours = fs_speed.median_ms(9, partial(server.call, tool, path=".", **arguments), "ggml")
        rows[name] = {"ours_ms": ours, "rg_ms": fs_speed.median_ms(9, partial(output, "rg", *flags, root), "ggml")}
    server.close()
    return rows
