"""Each example, pasted into a new crate with only the dependencies that its own comment lists."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BIN, REPOSITORY, calls, put, run

EXAMPLES = REPOSITORY / "examples/src/bin"
NAMES = sorted(path.stem for path in EXAMPLES.iterdir())
# Taken before a test gets a home of its own.
CARGO_ENV = dict(os.environ)


def dependencies(name):
    block = re.search(r"```toml\n(.*?)//! ```", (EXAMPLES / f"{name}.rs").read_text(), re.DOTALL)[1]
    block = block.replace("//! ", "")
    return re.sub(r'^(\S+) = \{ git = "[^"]+"', rf'\1 = {{ path = "{REPOSITORY}/\1"', block, flags=re.MULTILINE)


def cargo(*words, cwd, target=BIN.parent / "pasted"):
    env = CARGO_ENV | {"CARGO_TARGET_DIR": str(target)}
    done = subprocess.run(["cargo", *words], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
    return done.stdout


def paste(name):
    crate = Path(name).resolve()
    package = f'[package]\nname = "{name}"\nedition = "2024"\n[profile.dev]\ndebug = false\n'
    put(crate / "Cargo.toml", package + dependencies(name))
    put(crate / "src/main.rs", (EXAMPLES / f"{name}.rs").read_text())
    shutil.copy(REPOSITORY / "Cargo.lock", crate)
    return crate


@pytest.fixture(scope="module")
def libraries():
    built = cargo("build", "--workspace", "--all-targets", "--message-format=json", cwd=REPOSITORY, target=BIN.parent)
    units = [unit for unit in map(json.loads, built.splitlines()) if unit["reason"] == "compiler-artifact"]
    # A crate that macros use too is built twice, and for them with fewer features.
    units.sort(key=lambda unit: len(unit["features"]))
    return {unit["target"]["name"]: name for unit in units for name in unit["filenames"] if name.endswith(".rlib")}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", NAMES)
def test_an_example_compiles_with_its_own_dependencies_alone(name, libraries):
    # A new crate would build them all again, as released_examples.py does. This one is given the workspace's.
    crate = paste(name)
    assert ("llama-cpp" in cargo("tree", cwd=crate)) == (name == "embedded-agent")
    names = [used.replace("-", "_") for used in re.findall(r"^(\S+) = ", dependencies(name), re.MULTILINE)]
    externs = [f"--extern={used}={libraries[used]}" for used in names]
    rustc = ["rustc", "--edition=2024", "--emit=metadata", "-Dwarnings", f"-Ldependency={BIN}/deps", *externs]
    subprocess.run([*rustc, "src/main.rs"], cwd=crate, env=CARGO_ENV | {"CARGO_PKG_VERSION": "0.1.0"}, check=True)


def test_the_client_calls_a_tool():
    assert run("call-tool", "add", '{"a": 2, "b": 3}', "adder").stdout == "5\n"
    assert "`b`" in run("call-tool", "add", '{"a": 2, "b": "x"}', "adder", code=1).stdout


def test_the_endpoint_agent_works_in_the_given_folder_under_its_approver(endpoint):
    put("notes/old.txt")
    write, delete = ("write_file", {"path": "new.txt", "content": "x"}), ("delete_path", {"path": "old.txt"})
    model = endpoint(calls(write, delete), "Written.")
    assert run("endpoint-agent", model.url, "m", "notes", "Go").stdout == "Written.\ncreated new.txt\n"
    assert sorted(os.listdir("notes")) == ["new.txt", "old.txt"]
    assert "Only writing is allowed" in model.requests[1]["messages"][-1]["content"]
