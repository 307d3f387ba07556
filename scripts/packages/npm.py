"""fs-server for npx: a package for each platform, and one that depends on them all and starts the right one."""

import json
from pathlib import Path

from .release import FS_SUMMARY, LICENCE, NAME, TEMPLATES, VERSION, Release, copy, filled, run, write

PACKAGE = f"{NAME}-fs"


def _pack(release: Release, name: str, files: list[Path], fields: dict[str, object]) -> None:
    folder = release.scratch / name
    copy(files, folder)
    common = {"name": name, "version": VERSION, "description": FS_SUMMARY, "license": LICENCE}
    write(folder / "package.json", json.dumps({**common, "repository": f"github:{release.github}", **fields}, indent=2))
    write(folder / "README.md", filled("npm/README.md", HOME=release.home))
    run("npm", "pack", "--loglevel=error", "--pack-destination", release.dist, cwd=folder)


def pack(release: Release) -> None:
    names = []
    for build in release.builds:
        platform = build.platform
        program = build.program("fs-server")
        names.append(f"{PACKAGE}-{platform.node_os}-{platform.node_cpu}")
        fields: dict[str, object] = {"os": [platform.node_os], "cpu": [platform.node_cpu]}
        if platform.node_os == "linux":
            fields["libc"] = ["glibc"]
        _pack(release, names[-1], [program, *build.notices()], fields | {"bin": {f"{PACKAGE}-native": program.name}})
    fields = {
        "mcpName": release.registry_name,
        "bin": {"fs-server": "fs-server.js"},
        "optionalDependencies": dict.fromkeys(names, VERSION),
    }
    _pack(release, PACKAGE, [TEMPLATES / "npm/fs-server.js", *release.builds[0].notices()[:2]], fields)
