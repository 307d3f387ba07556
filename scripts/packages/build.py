"""Compiling one platform's programs, and gathering all that they need into a folder."""

import json
import os
import shutil
import sys
from pathlib import Path

from . import launchers, toolchains
from .release import (
    DESKTOP_PROGRAMS,
    MACOS,
    PLATFORMS,
    REPOSITORY,
    SERVICES,
    TEMPLATES,
    WINDOWS,
    Build,
    Platform,
    copy,
    run,
    write,
)

MINGW_LIBRARIES = ("libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll")
KHRONOS_NOTICE = "Copyright The Khronos Group Inc. Licensed under MIT."
COMPLETIONS = {
    "bash": "bash-completion/completions/{}",
    "fish": "fish/vendor_completions.d/{}.fish",
    "zsh": "zsh/vendor-completions/_{}",
}


def possible() -> list[Platform]:
    return [MACOS] if sys.platform == "darwin" else list(PLATFORMS)


def build(platform: Platform, profile: str, folder: Path) -> None:
    # The caller's own flags might be for this machine's CPU.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GGML_")} | {"RUSTFLAGS": ""}
    verb = "build"
    programs: tuple[str, ...] = DESKTOP_PROGRAMS
    features = ["--features", "llm-backend/any-cpu"]
    if not platform.is_macos:
        programs += SERVICES
    if platform in toolchains.WITH_VULKAN:
        env |= toolchains.for_vulkan()
    if platform.is_linux:
        env |= toolchains.for_linux(platform)
    elif platform == MACOS and sys.platform == "darwin":
        features = ["--features", "llm-backend/metal"]
        env["MACOSX_DEPLOYMENT_TARGET"] = "11.0"
    elif platform.is_macos:
        # The other programs need Apple's frameworks.
        verb = "zigbuild"
        programs = ("fs-server",)
        features = []
        env["CARGO_ENCODED_RUSTFLAGS"] = f"-Lframework={TEMPLATES / 'macos'}"
    crates = [f"--package={'llm-backend' if name == 'llm-server' else name}" for name in programs]
    flags = ["--locked", "--bins", "--profile", profile, "--target", platform.triple]
    # llama-cpp-sys-2 leaves links here that lead nowhere, and fails on them when its build script runs again.
    output = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target"), platform.triple, profile)
    for link in [*output.glob("lib*.so"), *output.glob("*/lib*.so")]:
        if link.is_symlink():
            link.unlink()
    said = run("cargo", verb, *crates, *features, *flags, "--message-format=json-render-diagnostics", env=env)
    messages = [json.loads(line) for line in said.splitlines()]
    copy([Path(message["executable"]) for message in messages if message.get("executable")], folder)
    for message in messages:
        if not platform.is_macos and "llama-cpp-sys-2" in message.get("package_id", "") and "out_dir" in message:
            add_libraries(Build(platform, folder), Path(message["out_dir"]))
    if platform.is_linux:
        toolchains.check_needs(platform, folder)
    add_notices(folder, {message["package_id"] for message in messages if "package_id" in message})
    launchers.add(Build(platform, folder))
    if platform.is_linux or sys.platform == "darwin":
        add_manuals(Build(platform, folder))


def add_libraries(build: Build, out: Path) -> None:
    if build.platform == WINDOWS:
        runtime = [run(toolchains.tool(WINDOWS, "g++"), f"-print-file-name={name}").strip() for name in MINGW_LIBRARIES]
        copy([*out.glob("bin/*.dll"), *out.glob("backends/ggml-*.dll"), *map(Path, runtime)], build.folder)
    else:
        copy([*out.glob("lib*/*.so.[0-9]"), *out.glob("backends/libggml-*.so")], build.folder)
    # llm-backend loads it under this name, and only when a GPU is wanted.
    for library in build.folder.glob("*ggml-vulkan.*"):
        library.rename(library.with_name(library.name.replace("ggml-", "ggml-gpu-")))
    run(toolchains.tool(build.platform, "strip"), "--strip-unneeded", *build.libraries())


def add_notices(folder: Path, compiled: set[str]) -> None:
    """Our licences, and those of the crates that were compiled, with each text once."""
    copy([REPOSITORY / "LICENSE-APACHE", REPOSITORY / "LICENSE-MIT"], folder)
    users: dict[str, list[str]] = {}
    for crate in json.loads(run("cargo", "metadata", "--locked", "--format-version=1"))["packages"]:
        if crate["id"] not in compiled or crate["source"] is None:
            continue
        root = Path(crate["manifest_path"]).parent
        files = [file for file in [*root.glob("*"), *root.glob("*/*")] if file.is_file()]
        notices = [file for file in sorted(files) if file.name.upper().startswith(("LICEN", "COPYING", "NOTICE"))]
        for text in [file.read_text(errors="replace") for file in notices] or [f"Licensed under {crate['license']}."]:
            users.setdefault(text.strip(), []).append(f"{crate['name']} {crate['version']}")
    if any(folder.glob("*vulkan*")):
        users[KHRONOS_NOTICE] = ["Vulkan-Headers", "SPIRV-Headers"]
    parts = [f"=== {', '.join(names)} ===\n\n{text}\n" for text, names in users.items()]
    write(folder / "THIRD-PARTY.txt", "\n".join(parts))


def add_manuals(build: Build) -> None:
    runner = toolchains.runner(build.platform)
    for name in build.programs():
        for kind, place in {"man": "man/man1/{}.1", **COMPLETIONS}.items():
            write(build.folder / "share" / place.format(name), run(*runner, build.program(name), "--generate", kind))
    if build.platform.is_linux:
        shutil.copytree(TEMPLATES / "debian/usr/lib", build.folder / "lib")
        copy(sorted(TEMPLATES.glob("*.service")), build.folder / "lib/systemd/system")
