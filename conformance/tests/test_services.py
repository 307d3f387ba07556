"""Each service through the official Python client, against the real program behind it."""

import base64
import email.message
import grp
import imaplib
import json
import os
import pwd
import socket
import sqlite3
import tempfile
from pathlib import Path

import jwt
import pytest
from support import (
    EMBEDDING_MODEL,
    HERE,
    REPOSITORY,
    calls,
    events,
    http,
    put,
    run,
    sdk,
    tool_call,
    wait_for,
)

PASSWORD = 'pa"ss w0rd'
INVITATION = (
    "BEGIN:VCALENDAR\r\nMETHOD:REQUEST\r\nBEGIN:VEVENT\r\nUID:1\r\nSUMMARY:Kiln\\, the ope\r\n ning\r\n"
    "DTSTART;TZID=Europe/Paris:20270701T100000\r\nRRULE:FREQ=WEEKLY;COUNT=3\r\nEXDATE;TZID=Europe/Paris:20270708T100000\r\n"
    'ATTENDEE;CN="Potter, A":mailto:a@example.com\r\nEND:VEVENT\r\n'
    "BEGIN:VEVENT\r\nUID:2\r\nDTSTART;VALUE=DATE:20270714\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"
)


@pytest.fixture
def dovecot(foreign):
    """Starts a real IMAP server with TLS, whose inbox has `count` plain messages and four awkward ones."""
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as probe:
        top, plain_port = Path(name), probe.getsockname()[1]
        top.chmod(0o755)
        user = pwd.getpwuid(os.geteuid() or 65534)
        key = [
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-keyout",
            top / "key.pem",
            "-out",
            top / "cert.pem",
        ]
        run(
            "openssl",
            "req",
            "-x509",
            *key,
            "-subj",
            "/CN=test",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-addext",
            "basicConstraints=CA:FALSE",
        )
        invite = email.message.EmailMessage()
        invite["Subject"], invite["From"] = "Invitation: kiln", "studio@example.com"
        invite.set_content("Please come.")
        invite.add_attachment(INVITATION, subtype="calendar", filename="invite.ics")
        invite.add_attachment(b"\0\1\2", maintype="application", subtype="octet-stream", filename="é.bin")
        awkward = [
            b"Subject: =?GBK?B?wsyy6A==?=\nFrom: =?ISO-8859-1?Q?Caf=E9?= <c@example.com>\nContent-Type: text/plain; charset=gbk\n\n"
            + "喝茶".encode("gbk"),
            b"Subject: Men\xc3\xbc\nContent-Type: text/html\n\n<style>p{}</style><p>Fish &amp; <b>chips</b></p><script>x()</script>",
            b"\xff\xfe no headers at all",
            invite.as_bytes(),
        ]

        def start(count=0, awkward=awkward):
            plain = [
                f"Subject: Note {n}\nFrom: s{n % 100}@example.com\nDate: {n % 28 + 1} Feb 2026 10:00 +0000\n\nBody {n}\n".encode()
                for n in range(count)
            ]
            for folder in ("cur", "new", "tmp", ".&g0l6Pw-/cur"):
                (top / "mail" / folder).mkdir(parents=True)
            for number, message in enumerate(plain + awkward):
                (top / f"mail/cur/{1_700_000_000 + number}.m:2,{'S' * (number % 2)}").write_bytes(message)
            (top / "passwd").write_text(f"me:{{PLAIN}}{PASSWORD}\n")
            put(top / "keys/default/HS256/default", base64.b64encode((top / "cert.pem").read_bytes()[40:104]).decode())
            put(
                top / "oauth2.conf",
                f"introspection_mode = local\nusername_attribute = sub\nlocal_validation_key_dict = fs:posix:prefix={top}/keys/\n",
            )
            if os.geteuid() == 0:
                run("chown", "-R", f"{user.pw_uid}:{user.pw_gid}", top / "mail")
            own = f"default_internal_user = {user.pw_name}\ndefault_login_user = {user.pw_name}\ndefault_internal_group = {grp.getgrgid(user.pw_gid).gr_name}"

            def command(port):
                # Until now it kept the other port from being the same.
                probe.close()
                template = (HERE / "fixtures/dovecot.conf").read_text()
                values = {
                    "TOP": top,
                    "OWN": own,
                    "IDS": f"uid={user.pw_uid} gid={user.pw_gid}",
                    "PLAIN": plain_port,
                    "TLS": port,
                }
                for key, value in values.items():
                    template = template.replace(f"@{key}@", str(value))
                return ["dovecot", "-F", "-c", put(top / "dovecot.conf", template)]

            server = foreign(command)
            server.account = {
                "host": "127.0.0.1",
                "port": server.port,
                "user": "me",
                "password": PASSWORD,
                "ca_file": str(top / "cert.pem"),
            }
            server.plain_port, server.top = plain_port, top
            started.append(server)
            return server

        started = []
        yield start
        for server in started:
            server.terminate()
            server.wait()


def token(top):
    """An access token that Dovecot checks by itself, against the key in its folder."""
    return jwt.encode(
        {"sub": "me", "iat": 1, "nbf": 1, "exp": 2**31 - 1}, (top / "cert.pem").read_bytes()[40:104], "HS256"
    )


def accounts(**all):
    return put("accounts.yaml", json.dumps({"accounts": all}))


def test_mail(dovecot):
    server = dovecot(10_000)
    good = server.account
    others = {k: v for k, v in good.items() if k != "password"}
    path = accounts(
        tls=good,
        upgraded=others
        | {"port": server.plain_port, "ssl": False, "starttls": True, "password_command": ["printenv", "PW"]},
        wrong=others | {"password_env": "BAD"},
        untrusted={k: v for k, v in good.items() if k != "ca_file"},
    )
    with sdk("mail-server", "--accounts", path, env={"PW": PASSWORD, "BAD": "wr0ng"}) as call:
        listing = lambda **terms: call("list_messages", account="tls", **terms)
        page = listing(limit=6)
        assert page["total"] == 10_004 and [m["subject"] for m in page["messages"]] == [
            "Invitation: kiln",
            "",
            "Menü",
            "绿茶",
            "Note 9999",
            "Note 9998",
        ]
        assert listing(offset=page["next_offset"])["messages"][0]["subject"] == "Note 9997"
        # Dovecot counts what a session fetched when it ends.
        run("doveadm", "-c", server.top / "dovecot.conf", "kick", "me")
        wait_for(lambda: "hdr_count=31 " in (server.top / "log").read_text())
        unread = listing(unread=True)["total"]
        for terms, total in [
            ({"from": "s7@"}, 100),
            ({"subject": "绿茶"}, 1),
            ({"text": "Body 1234"}, 1),
            ({"since": "2026-02-28", "before": "2026-03-01"}, 357),
            ({"subject": 'x" OR ALL "'}, 0),
        ]:
            assert listing(**terms)["total"] == total, terms
        listing(subject="x\r\nA1 DELETE INBOX", fails="one line")
        listing(folder='"\r\nA1 LOGOUT', fails="mail server said")

        invite, garbage, html, gbk = (m["uid"] for m in page["messages"][:4])
        read = lambda uid, **more: call("get_message", account="upgraded", uid=uid, **more)
        assert (read(gbk)["text"].strip(), read(gbk)["from"]) == ("喝茶", ["Café <c@example.com>"])
        assert read(html)["text"].replace("*", "").strip() == "Fish & chips"
        read(garbage, fails="malformed")
        read(99_999, fails="no message")
        message = read(invite)
        weekly, all_day = message["invitation"]["events"]
        assert weekly["start"] == {
            "date_time": "2027-07-01T10:00:00",
            "time_zone": "Europe/Paris",
            "utc": "2027-07-01T08:00:00Z",
        }
        assert (weekly["summary"], weekly["rrule"], len(weekly["exdate"]), weekly["attendees"][0]["name"]) == (
            "Kiln, the opening",
            "FREQ=WEEKLY;COUNT=3",
            1,
            "Potter, A",
        )
        assert (
            all_day["all_day"]
            and all_day["start"] == {"date": "2027-07-14"}
            and message["attachments"][1]["filename"] == "é.bin"
        )
        assert (
            "VEVENT" in call("get_attachment", account="tls", uid=invite, index=0)["text"]
            and listing(unread=True)["total"] == unread
        )
        assert (
            "草稿" in [folder["name"] for folder in call("list_folders", account="tls")["folders"]]
            and listing(folder="草稿")["total"] == 0
        )

        assert call("parse_icalendar", text="\ufeff" + INVITATION.replace("\r", ""))["total"] == 2
        rule = "BEGIN:{0}\nDTSTART:16010101T020000\nTZOFFSETTO:{1}\nRRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH={2}\nEND:{0}\n".format
        zone = f"BEGIN:VTIMEZONE\nTZID:W. Europe\n{rule('STANDARD', '+0100', 10)}{rule('DAYLIGHT', '+0200', 3)}END:VTIMEZONE\n"
        for day, utc in [("0101", "T09"), ("0327", "T09"), ("0328", "T08")]:
            outlook = f"BEGIN:VCALENDAR\n{zone}BEGIN:VEVENT\nDTSTART;TZID=W. Europe:2027{day}T100000\nEXDATE:\nEND:VEVENT\nEND:VCALENDAR"
            assert utc in call("parse_icalendar", text=outlook)["events"][0]["start"]["utc"]
        for text in ("hello", INVITATION[:80], "BEGIN:A\n" * 100_000, INVITATION.replace("20270714", "July")):
            call("parse_icalendar", text=text, fails="a")
        assert "wr0ng" not in call("list_folders", account="wrong", fails="refused") and "w0rd" not in str(
            call("list_accounts")
        )
        call("list_folders", account="untrusted", fails="certificate")
    with imaplib.IMAP4("127.0.0.1", server.plain_port) as plain:
        plain.login("me", PASSWORD)
        assert plain.select(readonly=True)[1] == [b"10004"]


def test_mail_with_split_characters(dovecot):
    halves = [base64.b64encode(half) for half in ("绿".encode(), "茶".encode())]
    russian = "Встреча перенесена на пятницу, приходите вовремя."
    calendar = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20270101T090000Z\nSUMMARY:Café\nEND:VEVENT\nEND:VCALENDAR\n"
    messages = [
        b"Subject: =?utf-8?B?%s?=\n =?utf-8?B?%s?=\nContent-Type: text/plain; charset=windows-1251\n\n" % tuple(halves)
        + russian.encode("cp1251"),
        b"Subject: a\nContent-Type: text/calendar\n\n" + calendar.encode().replace(b"\xc3", b"\xc3\n "),
        b"Subject: b\nContent-Type: multipart/mixed; boundary=x\n\n--x\nContent-Type: message/rfc822\n\n"
        b"Subject: Inner\nContent-Transfer-Encoding: base64\n\naGVsbG8=\n--x--\n",
    ]
    with sdk("mail-server", "--accounts", accounts(me=dovecot(awkward=messages).account)) as call:
        split = call("get_message", uid=1)
        assert (split["subject"], split["text"].strip()) == ("绿茶", russian)
        assert call("get_message", uid=2)["invitation"]["events"][0]["summary"] == "Café"
        forwarded = call("get_attachment", uid=3, index=0)["message"]
        assert (forwarded["subject"], forwarded["text"]) == ("Inner", "hello")

        def start(zone, *blocks):
            text = f"BEGIN:VCALENDAR\nBEGIN:VTIMEZONE\nTZID:{zone}\n{''.join(blocks)}END:VTIMEZONE\n"
            text += f"BEGIN:VEVENT\nDTSTART;TZID={zone}:20270701T100000\nEND:VEVENT\nEND:VCALENDAR"
            return call("parse_icalendar", text=text)["events"][0]["start"]["utc"]

        block = "BEGIN:{0}\nDTSTART:{1}T020000\nTZOFFSETTO:{2}\n{3}\nEND:{0}\n".format
        winter = block("STANDARD", 20001029, "+0000", "RRULE:FREQ=YEARLY;BYDAY=SU;BYSETPOS=-1;BYMONTH=10")
        assert "T09" in start("GMT", winter, block("DAYLIGHT", 20000326, "+0100", "RDATE:20270328T020000"))


def test_mail_with_a_token_and_a_folder_that_is_numbered_afresh(dovecot):
    server = dovecot(2)
    account = {key: value for key, value in server.account.items() if key != "password"}
    path = accounts(
        good=account | {"token_command": ["echo", token(server.top)]}, bad=account | {"token_command": "echo stale"}
    )
    with sdk("mail-server", "--accounts", path) as call:
        assert "stale" not in call("list_folders", account="bad", fails="token")
        page = call("list_messages", account="good")
        assert call("get_message", account="good", uid=1)["subject"] == "Note 0"
        doveadm = ["doveadm", "-c", server.top / "dovecot.conf"]
        run(*doveadm, "kick", "me")
        wait_for(lambda: not run(*doveadm, "who", "-1").stdout.count("imap"))
        for index in [*server.top.glob("mail/dovecot.*index*"), server.top / "mail/dovecot-uidlist"]:
            index.unlink()
        call("get_message", account="good", uid=1, fails="afresh")
        call("list_messages", account="good")
        call("get_message", account="good", uid=1)
        call("get_message", account="good", uid=1, uid_validity=page["uid_validity"], fails="afresh")
    assert "name=mail-server" in (server.top / "log").read_text()


def test_accounts_files():
    for text in ("accounts: []", "accounts: {}\n", "accounts:\n"):
        with sdk("mail-server", "--accounts", put("a.yaml", text)) as call:
            assert call("list_accounts") == {"accounts": []}
    with sdk("mail-server", "--accounts", REPOSITORY / "examples/accounts.yaml") as call:
        assert call("list_accounts")["accounts"][0]["id"] == "work"
    error = run(
        "mail-server", "--accounts", put("a.yaml", "accounts:\n  a:\n    password: hunter2\n    port: hunter2"), code=1
    ).stderr
    assert "line 4" in error and "hunter2" not in error


@pytest.fixture
def webdav(foreign, home, tmp_path):
    (tmp_path / "dav").mkdir()
    url = foreign(lambda port: ["rclone", "serve", "webdav", tmp_path / "dav", "--addr", f"127.0.0.1:{port}"]).url
    put(home / ".config/rclone/rclone.conf", f"[dav]\ntype = webdav\nurl = {url}\n[disk]\ntype = local\n")
    return tmp_path / "dav"


def test_sync(webdav, home):
    put("a/one", "1"), put("a/sub/two", "22"), put("b/one", "older"), put("b/extra", "x"), put("trap/file")
    Path("trap/sub").symlink_to(home)
    os.utime("b/one", (1, 1))
    with sdk("sync-server", ".") as call:
        job = lambda source, destination, **more: call(
            "run_job", source=source, destination=destination, wait=60, **more
        )
        assert call("list_remotes")["remotes"] == ["dav"]
        assert "dry-run" in str(job("a", "dav:up", dry_run=True)["log"]) and not (webdav / "up").exists()
        first = job("a", "dav:up")
        assert (first["state"], first["files"], first["bytes"], first["errors"]) == ("done", 2, 3, 0) and (
            webdav / "up/sub/two"
        ).exists()
        replaced = job("a/one", "b")
        assert Path("b/one").read_text() == "1" and Path(replaced["backup"], "one").read_text() == "older"
        assert "not found" in job("dav:absent", "c", fails="failed")["error"]
        job("dav:up", "dav:/./up/in", fails="overlap")
        job("a", "b", mode="sync", fails="--allow-delete")
        for path, reason in [
            ("--config=x", "start with"),
            (":local:/", "not a configured"),
            ("dav,url=x:", "not a configured"),
            ("dav:../x", ".."),
            (str(home), "outside"),
            ("trap", "link"),
            ("a/in", "overlap"),
            ("l␉k", "reads as another"),
            ("b/.sync-backup", "backup"),
        ]:
            job("a", path, fails=reason)
    with sdk("sync-server", ".", "--allow-delete") as call:
        assert call("get_job_status", id=first["id"])["files"] == 2 and len(call("list_jobs")["jobs"]) == 4
        synced = call("run_job", source="dav:up", destination="b", mode="sync", wait=60)
        assert (
            not Path("b/extra").exists()
            and Path(synced["backup"], "extra").exists()
            and Path(replaced["backup"]).exists()
        )
    put("big/file", "x" * 5_000_000)
    with sdk("sync-server", ".", env={"RCLONE_BWLIMIT": "10k"}) as call:
        slow, abandoned = (call("run_job", source="big", destination=f"dav:{name}")["id"] for name in "xy")
        wait_for(lambda: call("get_job_status", id=slow)["bytes"])
        assert call("stop_job", id=slow)["state"] == "stopped"
    with sdk("sync-server", ".", "--rclone", "no-such-rclone") as call:
        assert call("get_job_status", id=abandoned)["state"] == "interrupted"
        call("list_remotes", fails="Install rclone")


def test_sync_loses_nothing(webdav):
    put("a/one", "old"), put("b/one", "newer"), Path("empty").mkdir(), Path("a/link").symlink_to("one")
    os.utime("a/one", (1, 1))
    put(webdav / "up/one", "replaced"), put(webdav / "up/extra", "removed")
    with sdk("sync-server", ".", "--allow-delete", env={"RCLONE_DISABLE": "Move,Copy"}) as call:
        job = lambda source, destination, **more: call(
            "run_job", source=source, destination=destination, wait=60, **more
        )
        copied = job("a", "b")
        assert Path("b/one").read_text() == "newer" and (copied["skipped_links"], copied["links"]) == (1, ["link"])
        assert "nothing was copied or removed" in job("empty", "b", mode="sync", fails="failed")["error"]
        backup = webdav / job("a", "dav:up", mode="sync")["backup"].removeprefix("dav:")
    assert Path("b/one").exists() and (webdav / "up/one").read_text() == "old" and not (webdav / "up/extra").exists()
    assert ((backup / "one").read_text(), (backup / "extra").read_text()) == ("replaced", "removed")


def test_search(serve, spawn, config):
    put("it/reset.md", "# Accounts\n\nIf you cannot sign in, choose Reset password and follow the mailed link.\n")
    (
        put("home/soup.md", "Simmer the leeks, and recover the stock for later."),
        put("it/codes.txt", "Fault ZX9931 means a jam."),
    )
    put("it/.env", "PASSWORD=forgotten login"), put("blob", "\0\1")
    Path("home/café.txt").write_bytes("Le café ferme à sept heures.".encode("utf-16"))
    command = ["search-server", ".", "--embedding-model", EMBEDDING_MODEL, "--deny", ".env"]
    with sdk(*command) as call:
        best = lambda query, **more: call("semantic_search", query=query, **more)["results"][0]
        call("semantic_search", query="x", fails="index_folder")
        progress = []
        first = call("index_folder", path=".", progress=progress)
        assert first["indexed"] == 4 and progress and "blob" in str(first["problems"])
        assert "stale" not in call("semantic_search", query="soup")
        hit = best("recover a forgotten login")
        assert (
            hit["path"].endswith("reset.md")
            and (hit["start_line"], hit["end_line"]) == (1, 3)
            and "Reset" in hit["preview"]
        )
        assert (
            "codes" in best('ZX9931 "OR* (')["path"]
            and "/home/" in best("password", path="home")["path"]
            and "café" in best("café")["preview"]
        )
        put("home/soup.md", "Bake the bread."), Path("it/codes.txt").unlink(), Path("it/reset.md").touch()
        stale = call("semantic_search", query="leeks")
        assert stale["results"][0]["stale"] and stale["stale"]["removed"] == 1 and "codes" not in str(stale)
        again = call("index_folder", path=".")
        assert (again["indexed"], again["removed"], again["chunks"]) == (1, 1, 3)
        call("index_folder", path="..", fails="outside")

    for number in range(200):
        put(f"many/{number}.txt", f"Entry {number} of the ledger. " * 25)
    server = serve(*command, "--http")
    spawn("agent-host", "call", "index_folder", '{"path": "many"}', "--config", config(s={"url": server.url + "/mcp"}))
    [path] = Path.home().glob(".local/share/search-server/*/index.sqlite")
    wait_for(lambda: sqlite3.connect(path).execute("SELECT count(*) FROM files").fetchone()[0] > 10)
    server.kill()
    with sdk(*command) as call:
        resumed = call("index_folder", path="many")
        assert resumed["unchanged"] > 5 and resumed["indexed"] + resumed["unchanged"] == 200


def test_format_1_stores_open(home):
    put("tea.txt", "Green tea.")
    for command, tool, arguments, expected in [
        (["sync-server", "."], "list_jobs", {}, "dav:up"),
        (
            ["search-server", ".", "--embedding-model", EMBEDDING_MODEL],
            "semantic_search",
            {"query": "a drink"},
            "Green tea",
        ),
    ]:
        run(*command)
        [path] = (home / ".local/share" / command[0]).rglob("*.sqlite")
        for file in path.parent.glob("*.sqlite*"):
            file.unlink()
        with sqlite3.connect(path) as database:
            database.executescript((HERE / f"fixtures/{path.stem}-1.sql").read_text().replace("/WORK", os.getcwd()))
        with sdk(*command) as call:
            if tool == "semantic_search":
                assert call("index_folder", path=".")["chunks"] == 1
            assert expected in str(call(tool, **arguments))


def test_one_agent_uses_all_the_services(dovecot, endpoint):
    put("a/note.txt", "Tea at four.")
    asked = [
        ("python_execute", {"code": "print(6 * 7)"}),
        ("list_messages", {}),
        ("run_job", {"source": "a", "destination": "b", "wait": 60}),
        ("index_folder", {"path": "b"}),
        ("semantic_search", {"query": "drink"}),
    ]
    env = {"MAIL_ACCOUNTS": str(accounts(me=dovecot().account)), "EMBEDDING_MODEL": str(EMBEDDING_MODEL)}
    seen = events(
        "run",
        "x",
        "--yes",
        "--config",
        REPOSITORY / "examples/services.json",
        *endpoint(calls(*asked), "Done.").flags,
        env=env,
    )
    for result, expected in zip(seen["tool_result"], ["42", "kiln", "done", "indexed", "Tea at four"], strict=True):
        assert expected in result["text"] and not result["is_error"]


def test_a_workflow_through_the_gateway_notes_an_invitation(dovecot, webdav, serve):
    examples = REPOSITORY / "examples"
    env = {
        "MAIL_ACCOUNTS": str(accounts(me=dovecot().account)),
        "EMBEDDING_MODEL": str(EMBEDDING_MODEL),
        "EXAMPLES": str(examples),
    }
    key = run("gateway", "key", "add", "me", "--tier", "admin").stdout.strip()
    url = serve(
        "gateway",
        "--config",
        examples / "gateway/mcp.json",
        "--policy",
        examples / "gateway/policy.toml",
        "--listen",
        env=env,
    ).url
    config = put(
        "gw.json",
        json.dumps({"mcpServers": {"gw": {"url": url + "/mcp", "headers": {"Authorization": f"Bearer {key}"}}}}),
    )
    start = {
        "workflow": "note-invitation",
        "inputs": {"subject": "Invitation", "destination": "dav:notes"},
        "wait": 120,
    }
    status = json.loads(run("agent-host", "call", "run_workflow", json.dumps(start), "--config", config).stdout)
    assert status["output"] == {"copy": "done"}, status
    assert (webdav / "notes/invitation.md").read_text() == "# Kiln, the opening\nStarts at 2027-07-01T08:00:00Z.\n"
    assert http(url + "/mcp", tool_call("run_workflow"))[0] == 401
