"""An archive for each platform, and the scripts and the PKGBUILD that install from them."""

import shutil
import tarfile
from pathlib import Path

from .release import LINUX, NAME, SUMMARY, VERSION, WINDOWS, Build, Release, filled, sha256, write


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="root", gname="root", deep=False)


def stem(build: Build) -> str:
    """The one folder in its archive."""
    return f"{NAME}-{VERSION}-{build.platform.name}"


def file_name(build: Build) -> str:
    return stem(build) + (".zip" if build.platform == WINDOWS else ".tar.gz")


def archive(release: Release, build: Build) -> Path:
    folder = stem(build)
    if build.platform == WINDOWS:
        shutil.copytree(build.folder, release.scratch / folder)
        return Path(shutil.make_archive(str(release.dist / folder), "zip", release.scratch, folder))
    path = release.dist / file_name(build)
    with tarfile.open(path, "w:gz", compresslevel=6) as tar:
        tar.add(build.folder, folder, filter=_owned_by_root)
    return path


def pack(release: Release) -> None:
    sums = {build.platform: sha256(archive(release, build)) for build in release.builds}
    known = "\n".join(f"  {platform.name}) expected={sum} ;;" for platform, sum in sums.items() if platform != WINDOWS)
    write(release.dist / "install.sh", filled("install.sh", DOWNLOADS=release.downloads, SUMS=known), 0o755)
    if WINDOWS in sums:
        write(release.dist / "install.ps1", filled("install.ps1", DOWNLOADS=release.downloads, SUM=sums[WINDOWS]))
    if LINUX in sums:
        recipe = filled("PKGBUILD", DOWNLOADS=release.downloads, SUM=sums[LINUX], HOME=release.home, SUMMARY=SUMMARY)
        write(release.dist / "PKGBUILD", recipe)
