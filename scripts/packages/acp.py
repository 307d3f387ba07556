"""agent-host's entry in the registry of the Agent Client Protocol, from which Zed and JetBrains install agents."""

import json

from .archives import file_name, stem
from .release import LICENCE, NAME, TEMPLATES, VERSION, Build, Release, copy, write


def _platform(build: Build) -> str:
    system = "darwin" if build.platform.is_macos else "linux" if build.platform.is_linux else "windows"
    return f"{system}-{build.platform.cpu.replace('arm64', 'aarch64')}"


def pack(release: Release) -> None:
    binaries = {
        _platform(build): {
            "archive": f"{release.downloads}/{file_name(build)}",
            "cmd": f"./{stem(build)}/{build.program('agent-host').name}",
            "args": ["acp"],
        }
        for build in release.builds
        if "agent-host" in build.programs()
    }
    if not binaries:
        return
    entry = {
        "id": NAME,
        "name": "MCP Hearth",
        "version": VERSION,
        "description": "An agent that runs a model on your own machine, and can undo every change to your files",
        "repository": release.home,
        "license": LICENCE,
        "distribution": {"binary": binaries},
    }
    write(release.dist / "agent.json", json.dumps(entry, indent=2) + "\n")
    copy([TEMPLATES / "icon.svg"], release.dist)
