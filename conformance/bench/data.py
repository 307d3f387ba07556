"""fs-server's queries beside pandas and DuckDB, and its search for duplicates beside fclones and jdupes."""

import json
import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import fs_speed
from rig import BIN, TOOLS, Json, megabytes, output

ROWS = 1_000_000
ROUNDS = 7
QUERY = "SELECT category, sum(amount) AS total FROM t GROUP BY category"
# Each prints the total of one category, and then its own peak memory.
PEERS = {
    "pandas": "import pandas; print(pandas.read_csv('sales.csv').groupby('category').amount.sum()['Rent'])",
    "duckdb": f"import duckdb; print(dict(duckdb.sql('{QUERY}'.replace(' t ', ' sales.csv ')).fetchall())['Rent'])",
}
PEAK = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def write_sales() -> float:
    """Writes a CSV file of six columns, and returns the total for rent."""
    dice, rent = random.Random(1), 0
    categories = ["Rent", "Food", "Travel", "Tools", "Books", "Phone", "Power", "Fees", "Gifts", "Post", "Tax", "Other"]
    with open("sales.csv", "w") as file:
        file.write("id,date,category,payee,units,amount\n")
        for row in range(ROWS):
            category, cents = dice.choice(categories), dice.randint(1, 99_999)
            rent += cents * (category == "Rent")
            day = f"2026-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}"
            file.write(f"{row},{day},{category},Shop {dice.randint(1, 5000)},{dice.randint(1, 9)},{cents / 100:.2f}\n")
    return rent / 100


def timed(work: Callable[[], str]) -> tuple[float, str]:
    start = time.perf_counter()
    result = work()
    return (time.perf_counter() - start) * 1000, result


def medians(rounds: list[dict[str, float]]) -> Json:
    return {name: round(statistics.median(one[name] for one in rounds), 1) for name in rounds[0]}


def query_round(rent: float) -> dict[str, float]:
    start = time.perf_counter()
    server = fs_speed.Server([f"{BIN}/fs-server", "."])
    replies = [server.call("query_tables", paths=["sales.csv"], sql=QUERY)]
    row = {"ours_ms": (time.perf_counter() - start) * 1000, "ours_mb": megabytes(server.process.pid)}
    other = "SELECT sum(amount) FROM t WHERE category = 'Rent'"
    row["ours_again_ms"], again = timed(lambda: server.call("query_tables", paths=["sales.csv"], sql=QUERY))
    row["ours_another_ms"], another = timed(lambda: server.call("query_tables", paths=["sales.csv"], sql=other))
    server.close()
    if any(f"| {rent} |" not in reply for reply in (*replies, again, another)):
        raise RuntimeError(f"the total is not {rent}: {replies}")
    for name, code in PEERS.items():
        start = time.perf_counter()
        total, peak = output(TOOLS / "tables/bin/python", "-c", code + PEAK).split()
        row |= {f"{name}_ms": (time.perf_counter() - start) * 1000, f"{name}_mb": int(peak) / 1024}
        if abs(float(total) - rent) > 0.01:
            raise RuntimeError(f"{name}'s total is not {rent}: {total}")
    return row


def tables() -> Json:
    rent = write_sales()
    # A file that has just been written is not remembered.
    time.sleep(3)
    return medians([query_round(rent) for _ in range(ROUNDS)])


def duplicates_round(root: Path, groups: int) -> dict[str, float]:
    def ours() -> str:
        server = fs_speed.Server([f"{BIN}/fs-server", str(root)])
        reply = server.call("search_files", path=".", pattern="*", duplicates=True)
        server.close()
        return str(json.loads(reply)["result"]["content"][0]["text"].split()[0])

    def fclones() -> str:
        found = subprocess.check_output(["fclones", "group", "-f", "json", root], stderr=subprocess.DEVNULL)
        return str(len(json.loads(found)["groups"]))

    def jdupes() -> str:
        return str(len(json.loads(output("jdupes", "-rqj", root))["matchSets"]))

    row = {}
    for work in (ours, fclones, jdupes):
        row[f"{work.__name__}_ms"], found = timed(work)
        if int(found) != groups:
            raise RuntimeError(f"{work.__name__} found {found} groups of {groups}")
    return row


def duplicates() -> Json:
    """Among the generated files, every twentieth becomes a copy of another."""
    root = Path(shutil.copytree(fs_speed.make_tree(), "tree")).resolve()
    files = sorted(root.rglob("f*"))
    random.Random(1).shuffle(files)
    pairs = list(zip(files[0::20], files[1::20], strict=True))
    for original, copy in pairs:
        shutil.copy(original, copy)
    return medians([duplicates_round(root, len(pairs)) for _ in range(ROUNDS)])
