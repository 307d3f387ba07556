"""The Linux package's programs, which run on any CPU, beside those that are built for this one."""

import contextlib
import os
import statistics
import tempfile
import time
from collections.abc import Callable

import fs_speed
from engine import STORY, ask, rate, serving
from models import library_lines
from rig import BIN, Json

BUILDS = {"package": BIN.parent / "package/linux-x86_64", "native": BIN}
ROUNDS = 12


def by_turns(measure: Callable[[str, int], float]) -> Json:
    """Each build's median rate, and the median of the rounds' ratios. The builds take turns to go first."""
    rates: dict[str, list[float]] = {name: [] for name in BUILDS}
    for turn in range(ROUNDS):
        for name in sorted(BUILDS, reverse=turn % 2 == 1):
            rates[name].append(measure(name, turn))
    ratios = [package / native for package, native in zip(rates["package"], rates["native"], strict=True)]
    medians = {name: round(statistics.median(samples), 2) for name, samples in (rates | {"ratio": ratios}).items()}
    return {**medians, "ratio_range": [round(min(ratios), 2), round(max(ratios), 2)]}


def package() -> Json:
    lines = library_lines()
    with contextlib.ExitStack() as stack:
        urls, files = {}, {}
        for name, programs in BUILDS.items():
            home = stack.enter_context(tempfile.TemporaryDirectory())
            urls[name], _ = stack.enter_context(serving("ours", home, programs=programs))
            server = fs_speed.Server([str(programs / "fs-server"), os.environ["SOURCE_TREE"]])
            stack.callback(server.close)
            files[name] = server

        def reading(name: str, turn: int) -> float:
            seconds, usage = ask(urls[name], " ".join(lines[turn * 12 :][:12]), 1)
            return float(usage["prompt_tokens"] / seconds)

        def searching(name: str, _turn: int) -> float:
            start = time.perf_counter()
            files[name].call("grep_files", path=".", pattern=r"ggml_\w+_chunk_(set|add)\(")
            return 1 / (time.perf_counter() - start)

        return {
            "prefill_per_s": by_turns(reading),
            "decode_per_s": by_turns(lambda name, _turn: rate(urls[name], STORY, 32)),
            "searches_per_s": by_turns(searching),
        }
