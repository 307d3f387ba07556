"""Every program, with the units, manuals and completions, for Debian and Ubuntu."""

import gzip
import shutil

from .release import NAME, REPOSITORY, SUMMARY, TEMPLATES, VERSION, Build, Release, copy, filled, run, write

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def _pack(release: Release, build: Build) -> None:
    cpu = ARCHITECTURES[build.platform.cpu]
    root = release.scratch / f"deb-{cpu}"
    shutil.copytree(TEMPLATES / "debian", root)
    copy([REPOSITORY / "examples/gateway/policy.toml"], root / "etc/mcp")
    copy([*map(build.program, build.programs()), *build.libraries()], root / "usr/lib" / NAME)
    (root / "usr/bin").mkdir()
    for name in build.programs():
        (root / "usr/bin" / name).symlink_to(f"../lib/{NAME}/{name}")
    shutil.copytree(build.folder / "lib/systemd", root / "usr/lib/systemd")
    shutil.copytree(build.folder / "share", root / "usr/share")
    for page in sorted(root.glob("usr/share/man/*/*")):
        page.with_suffix(".1.gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))
        page.unlink()
    copy([*build.notices(), *sorted(REPOSITORY.glob("docs/*.md"))], root / "usr/share/doc" / NAME)
    files = [path for path in sorted(root.rglob("*")) if path.is_file() and not path.is_symlink()]
    size = str(sum(file.stat().st_size for file in files) // 1024)
    write(
        root / "DEBIAN/control", filled("debian/DEBIAN/control", CPU=cpu, SIZE=size, HOME=release.home, SUMMARY=SUMMARY)
    )
    settings = [f"/{file.relative_to(root)}\n" for file in files if file.is_relative_to(root / "etc")]
    write(root / "DEBIAN/conffiles", "".join(settings))
    run("chmod", "-R", "u=rwX,go=rX", root)
    # dpkg reads zstd only from Debian 12 on, and xz takes minutes.
    run(
        "dpkg-deb", "--root-owner-group", "-Zgzip", "-z4", "--build", root, release.dist / f"{NAME}_{VERSION}_{cpu}.deb"
    )


def pack(release: Release) -> None:
    for build in release.builds:
        if build.platform.is_linux:
            _pack(release, build)
