"""The desktop programs for uvx and pipx."""

import shutil
import sys

from .release import DESKTOP_PROGRAMS, LICENCE, NAME, SUMMARY, TEMPLATES, VERSION, Build, Release, copy, run, write

MODULE = NAME.replace("-", "_")


def _pack(release: Release, build: Build) -> None:
    root = release.scratch / f"wheel-{build.platform.name}"
    # fs-server needs no library, so it goes straight onto the PATH and starts without Python.
    copy([build.program("fs-server")], root / f"{MODULE}-{VERSION}.data/scripts")
    copy([build.program("agent-host"), build.program("llm-server"), *build.libraries()], root / MODULE)
    shutil.copy(TEMPLATES / "launcher.py", root / MODULE / "__init__.py")
    about = root / f"{MODULE}-{VERSION}.dist-info"
    copy(build.notices(), about / "licenses")
    metadata = [
        "Metadata-Version: 2.4",
        f"Name: {NAME}",
        f"Version: {VERSION}",
        f"Summary: {SUMMARY}",
        f"License-Expression: {LICENCE}",
        *(f"License-File: {notice.name}" for notice in build.notices()),
        f"Project-URL: Documentation, {release.home}",
        "Requires-Python: >=3.9",
    ]
    write(about / "METADATA", "\n".join(metadata) + "\n")
    tag = f"py3-none-{build.platform.wheel_tag}"
    write(about / "WHEEL", f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\nTag: {tag}\n")
    # `uvx NAME` runs the command that has the package's name.
    commands = {NAME: "agent_host", "agent-host": "agent_host", "llm-server": "llm_server"}
    lines = "".join(f"{command} = {MODULE}:{function}\n" for command, function in commands.items())
    write(about / "entry_points.txt", "[console_scripts]\n" + lines)
    run(sys.executable, "-m", "wheel", "pack", root, "--dest-dir", release.dist)


def pack(release: Release) -> None:
    for build in release.builds:
        if set(DESKTOP_PROGRAMS) <= set(build.programs()):
            _pack(release, build)
