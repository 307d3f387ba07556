"""Builds the programs, and writes every package with its checksum."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from . import acp, archives, build, bundle, debian, npm, wheels
from .release import NAME, PLATFORMS, REPOSITORY, Build, Release, sha256, write

NO_REPOSITORY = f"OWNER/{NAME}"


def main() -> None:
    possible = {platform.name: platform for platform in build.possible()}
    target = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target"))
    parser = argparse.ArgumentParser("scripts/package", description=__doc__)
    parser.add_argument("--build", nargs="*", choices=possible, default=list(possible), help="the platforms to compile")
    parser.add_argument("--profile", default="dist", help="cargo's profile")
    parser.add_argument("--builds", type=Path, default=target / "package", help="each platform in here is packed")
    parser.add_argument("--dist", type=Path, default=REPOSITORY / "dist")
    github = os.environ.get("GITHUB_REPOSITORY", NO_REPOSITORY)
    parser.add_argument("--github", default=github, metavar="OWNER/REPO", help="where the release will be")
    options = parser.parse_args()

    for name in options.build:
        shutil.rmtree(options.builds / name, ignore_errors=True)
        build.build(possible[name], options.profile, options.builds / name)
    builds = [Build(platform, options.builds.resolve() / platform.name) for platform in PLATFORMS]
    builds = [found for found in builds if found.programs()]
    if not builds:
        parser.error(f"{options.builds} holds no platform's programs")
    with tempfile.TemporaryDirectory() as scratch:
        release = Release(builds, Path(scratch, "dist"), Path(scratch), options.github)
        release.dist.mkdir()
        for kind in (archives, acp, npm, bundle, wheels, debian):
            kind.pack(release)
        sums = "".join(f"{sha256(file)}  {file.name}\n" for file in sorted(release.dist.iterdir()))
        write(release.dist / "SHA256SUMS", sums)
        for old in options.dist.glob("mcp[-_]hearth*"):
            old.unlink()
        shutil.copytree(release.dist, options.dist, dirs_exist_ok=True)
    print(sums, end="")
    if options.github == NO_REPOSITORY:
        print(f"The download addresses name {NO_REPOSITORY}. For a release, give --github.")


main()
