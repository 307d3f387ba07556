"""Each package, installed with no Rust. They are made from the debug programs, unless DIST names finished ones."""

import contextlib
import json
import os
import plistlib
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image
from support import BIN, CHAT_MODEL, REPOSITORY, TOOLS, http, put, request, run, sdk

# They share the packages, which take a while to make.
pytestmark = pytest.mark.xdist_group("packages")


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    if "DIST" in os.environ:
        return Path(os.environ["DIST"])
    sys.path.append(str(REPOSITORY / "scripts"))
    from packages import build, launchers, release

    folder = tmp_path_factory.mktemp("packages")
    linux = release.Build(release.LINUX, folder / "builds" / release.LINUX.name)
    linux.folder.mkdir(parents=True)
    for name in release.DESKTOP_PROGRAMS:
        run("strip", BIN / name, "-o", linux.program(name))
    build.add_notices(linux.folder, set())
    build.add_manuals(linux)
    launchers.add(linux)
    flags = ["--build", "--builds", folder / "builds", "--dist", folder / "dist"]
    run(sys.executable, "-m", "packages", *flags, env={"PYTHONPATH": str(REPOSITORY / "scripts")})
    return folder / "dist"


@pytest.fixture(autouse=True)
def no_rust(dist, home, monkeypatch):
    monkeypatch.setenv(
        "PATH", f"{TOOLS}/node_modules/.bin:{TOOLS}/venv/bin:{Path(shutil.which('npm')).parent}:/usr/bin:/usr/sbin"
    )
    assert not shutil.which("fs-server")


def one(dist, pattern):
    [found] = dist.glob(pattern)
    return found


def passes_the_file_cases(*command):
    checks = REPOSITORY / "conformance"
    assert " 0 failed" in run("python", checks / "checks/fs_cases.py", checks / "cases/fs.json", "--", *command).stdout


def lists_a_folder(*agent):
    put("src/quince.rs")
    flags = ["--model", CHAT_MODEL, "--temperature", 0, "--max-tokens", 200, "--json"]
    lines = [json.loads(line) for line in run(*agent, "run", *flags, "List the directory src").stdout.splitlines()]
    assert any("[FILE] quince.rs" in line["text"] for line in lines if line["type"] == "tool_result")


def installs_a_lasting_entry(home, cache, *command):
    run(*command, "install", "cursor", ".")
    shutil.rmtree(cache)
    entry = json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]["fs-server"]
    with sdk(entry["command"], *entry["args"]) as call:
        assert "edit_file" in call.tools


def test_every_file_has_its_checksum(dist):
    checked = run("sh", "-c", 'cd "$0" && sha256sum -c SHA256SUMS', dist).stdout.splitlines()
    assert len(checked) == len(list(dist.iterdir())) - 1


def test_the_install_script(dist, home):
    prefix = home / "a b"
    foreign = put(prefix / "bin/llm-server", "someone else's")
    install = lambda: run("sh", dist / "install.sh", env={"PREFIX": str(prefix)}).stdout
    assert "left alone" in install()
    model, kernels = (put(prefix / "lib/mcp-hearth" / name, "kept") for name in ("my models/a", "libggml-cpu-old.so"))
    assert "left alone" in install()
    assert (foreign.read_text(), model.read_text(), kernels.exists()) == ("someone else's", "kept", False)
    passes_the_file_cases(prefix / "bin/fs-server")

    put(one(dist, "*linux-x86_64.tar.gz").name, "cut short")
    shutil.copy(dist / "install.sh", ".")
    assert "wrong checksum" in run("sh", "install.sh", env={"PREFIX": str(prefix)}, code=1).stderr
    assert [path.name for path in (prefix / "lib").iterdir()] == ["mcp-hearth"]
    run(prefix / "bin/agent-host", "--version")


def test_npm(dist, home):
    packages = [one(dist, "*-fs-[0-9]*.tgz"), one(dist, "*-fs-linux-x64-*.tgz")]
    run("npm", "install", "--offline", "--ignore-scripts", "--prefix", "app", *packages)
    passes_the_file_cases(Path("app/node_modules/.bin/fs-server").resolve())
    shutil.rmtree("app/node_modules/mcp-hearth-fs-linux-x64")
    assert "is not installed" in run("app/node_modules/.bin/fs-server", code=1).stderr
    npx = ["npx", "--offline", "-y", *(f"--package={package}" for package in packages), "fs-server"]
    installs_a_lasting_entry(home, home / "npm", "env", f"npm_config_cache={home}/npm", *npx)


def test_the_wheel(dist, home):
    wheel = one(dist, "*manylinux*x86_64.whl")
    uv = ["uv", "--offline", "--cache-dir", home / "uv", "tool"]
    run(*uv, "install", "--python", sys.executable, wheel)
    passes_the_file_cases(home / ".local/bin/fs-server")
    lists_a_folder(home / ".local/bin/agent-host")
    run(*uv, "uninstall", "mcp-hearth")
    installs_a_lasting_entry(home, home / "uv", *uv, "run", "--python", sys.executable, "--from", wheel, "fs-server")


def opens_the_window(opened, *launcher):
    run(*launcher, env={"HF_HUB_OFFLINE": "1", "SHELL": "/bin/bash"})
    origin, _, ticket = opened().partition("/#ticket=")
    token = http(origin + "/enter", ticket.encode())[2]
    assert http(origin + "/act", {"do": "quit"}, Authorization=f"Bearer {token}")[0] == 200


def test_the_menu_entry_opens_the_window_from_a_folder_with_an_awkward_name(dist, home, opened):
    prefix = home / 'a $b "c" `d` \\e'
    run("sh", dist / "install.sh", env={"PREFIX": str(prefix)})
    entry = prefix / "share/applications/mcp-hearth.desktop"
    run("desktop-file-validate", entry)
    opens_the_window(opened, "gio", "launch", entry)


def test_the_app_for_macos_is_installed_and_its_script_opens_the_window(home, opened, tmp_path):
    """Here it has Linux's programs, so this shows nothing of macOS itself."""
    sys.path.append(str(REPOSITORY / "scripts"))
    from packages import archives, launchers, release

    mac = release.Build(release.MACOS, tmp_path / "mac")
    mac.folder.mkdir()
    for name in release.DESKTOP_PROGRAMS:
        mac.program(name).symlink_to(BIN / name)
    launchers.add(mac)
    archives.pack(release.Release([mac], Path.cwd(), tmp_path, "a/b"))
    put(tmp_path / "fake/uname", "#!/bin/sh\necho Darwin arm64\n").chmod(0o755)
    for _ in ("install", "upgrade"):
        run("sh", "install.sh", env={"PATH": f"{tmp_path}/fake:{os.environ['PATH']}"})
    contents = home / "Applications/mcp-hearth.app/Contents"
    described = plistlib.loads((contents / "Info.plist").read_bytes())
    assert Image.open(contents / f"Resources/{described['CFBundleIconFile']}.icns").size == (256, 256)
    opens_the_window(opened, contents / "MacOS" / described["CFBundleExecutable"])


@pytest.mark.parametrize(("has_arm", "expected"), [(0, "macos-x86_64"), (1, "macos-arm64")])
def test_a_mac_gets_its_own_build_without_the_quarantine_mark(home, tmp_path, has_arm, expected):
    """Scripts stand in for macOS, and a file beside a program for the mark."""
    sys.path.append(str(REPOSITORY / "scripts"))
    from packages import archives, release

    builds = [release.Build(platform, tmp_path / platform.name) for platform in (release.MACOS, release.MACOS_INTEL)]
    for build in builds:
        put(build.program("fs-server"), f'#!/bin/sh\n[ ! -e "$0.mark" ] && echo {build.platform.name}').chmod(0o755)
        put(build.folder / "fs-server.mark")
    archives.pack(release.Release(builds, Path.cwd(), tmp_path, "a/b"))
    unmark = '[ "$1 $2" = "-dr com.apple.quarantine" ] && rm "$3"/*.mark'
    for name, script in {"uname": "echo Darwin x86_64", "sysctl": f"echo {has_arm}", "xattr": unmark}.items():
        put(tmp_path / "fake" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    run("sh", "install.sh", env={"PATH": f"{tmp_path}/fake:{os.environ['PATH']}"})
    assert run(home / ".local/bin/fs-server").stdout.strip() == expected


def test_the_deb(dist):
    run("dpkg-deb", "-x", one(dist, "*_amd64.deb"), "root")
    passes_the_file_cases(Path("root/usr/bin/fs-server").absolute())
    page = run("zcat", "root/usr/share/man/man1/fs-server.1.gz").stdout
    assert r"\-\-read\-only" in page and "FS-SERVER UNDO" in page
    run("bash", "-n", "root/usr/share/bash-completion/completions/llm-server")
    assert len(list(Path("root/usr/lib/systemd/system").iterdir())) == 7
    run("desktop-file-validate", "root/usr/share/applications/mcp-hearth.desktop")
    assert Path("root/usr/share/icons/hicolor/scalable/apps/mcp-hearth.svg").exists()


def test_the_pkgbuild(dist):
    run("tar", "-xf", one(dist, "*linux-x86_64.tar.gz"))
    script = 'srcdir=$PWD pkgdir=$PWD/root; source "$0"; echo "$sha256sums"; package'
    assert run("bash", "-ec", script, dist / "PKGBUILD").stdout.strip() in (dist / "SHA256SUMS").read_text()
    run("root/usr/bin/llm-server", "--version")


@pytest.fixture
def bundled(dist, home):
    """Gives the command for some settings, as the bundle format's own library makes it."""
    zipfile.ZipFile(one(dist, "*.mcpb")).extractall(home / "a b")
    script = """const [extensionPath, settings] = process.argv.slice(1);
        const { getMcpConfigForManifest } = await import("@anthropic-ai/mcpb");
        const manifest = JSON.parse(fs.readFileSync(`${extensionPath}/manifest.json`));
        const options = { manifest, extensionPath, userConfig: JSON.parse(settings), systemDirs: {}, pathSeparator: "/" };
        const { command, args } = await getMcpConfigForManifest(options);
        console.log(JSON.stringify([command, ...args]));"""

    def command(**settings):
        node = ["env", "-C", TOOLS, "node", "--input-type=module", "-e", script]
        return json.loads(run(*node, home / "a b", json.dumps(settings, default=str)).stdout)

    return command


def test_the_bundle_starts_without_its_execute_bit(dist, home, bundled):
    run("mcpb", "validate", home / "a b/manifest.json")
    folders = [put(f"{name}/file", name).parent for name in ("one", "t w o")]
    with sdk(*bundled(folders=folders)) as call:
        assert call("read_text_file", path=str(folders[1] / "file")) == "t w o"
    listed = json.loads((dist / "server.json").read_text())["packages"][1]
    assert f"{listed['fileSha256']}  {one(dist, '*.mcpb').name}" in (dist / "SHA256SUMS").read_text()


def test_the_bundle_hides_each_listed_name(bundled):
    for name in (".env", "a.pem", "b.key", "My taxes/2026.txt", "list.txt"):
        put(f"work/{name}")
    with sdk(*bundled(folders=[Path("work").absolute()], deny=".env, *.{pem,key} ,My taxes,")) as call:
        assert call("list_directory", path=".") == "[FILE] list.txt"


@pytest.mark.parametrize("folder", ["work", "work/papers", "other"])
def test_the_bundle_keeps_a_folder_read_only(bundled, folder):
    paper = put(f"{folder}/paper.txt", "kept")
    work = put("work/list.txt").parent
    with sdk(*bundled(folders=[work], read_only_folders=[paper.parent])) as call:
        assert call("read_text_file", path=str(paper)) == "kept"
        with contextlib.suppress(Exception):
            call("write_file", path=str(paper), content="lost")
    assert paper.read_text() == "kept"


@pytest.mark.conda
def test_the_workflow():
    run(TOOLS / "actionlint/bin/actionlint", REPOSITORY / ".github/workflows/ci.yml")


def test_the_entry_for_editors_starts_the_agent_from_its_archive(dist):
    entry = json.loads((dist / "agent.json").read_text())
    for target in entry["distribution"]["binary"].values():
        assert f"/v{entry['version']}/" in target["archive"]
        shutil.unpack_archive(dist / target["archive"].rpartition("/")[2], ".")
        assert Path(target["cmd"]).is_file()
    linux = entry["distribution"]["binary"]["linux-x86_64"]
    hello = json.dumps(request("initialize", {"protocolVersion": 1})) + "\n"
    with subprocess.Popen([linux["cmd"], *linux["args"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        os.write(agent.stdin.fileno(), hello.encode())
        [method] = json.loads(agent.stdout.readline())["result"]["authMethods"]
    assert method.get("type", "agent") == "agent"
    assert ElementTree.parse(dist / "icon.svg").getroot().get("viewBox") == "0 0 16 16"
