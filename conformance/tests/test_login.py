"""OAuth: one sign-in, then tokens from disk, refreshed when they are refused."""

import json
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse

import pytest
from support import HERE, http, put, run


class Guarded(BaseHTTPRequestHandler):
    """An authorization server, and in front of a real MCP server, the check of its tokens."""

    def reply(self, status, body=None, **headers):
        self.send_response(status)
        for name, value in {"Content_Type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        base, query = self.server.url, {k: v[0] for k, v in parse_qs(urlparse(self.path).query).items()}
        if "protected-resource" in self.path:
            return self.reply(200, {"resource": base + "/mcp", "authorization_servers": [base]})
        if "authorization-server" in self.path:
            endpoints = {f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token", "registration")}
            return self.reply(
                200,
                {
                    "issuer": base,
                    "response_types_supported": ["code"],
                    **self.server.pkce,
                    **endpoints,
                },
            )
        if "state" in query:
            self.server.asked = query
            return self.reply(302, Location=f"{query['redirect_uri']}?code=c&state={query['state']}")
        self.reply(405)

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/registration":
            return self.reply(201, json.loads(body) | {"client_id": "id"})
        if self.path == "/token":
            server.grants.append(parse_qs(body.decode())["grant_type"][0])
            return self.reply(
                200, {"access_token": server.token, "token_type": "Bearer", "expires_in": 3600, "refresh_token": "r"}
            )
        if self.headers["Authorization"] != f"Bearer {server.token}":
            return self.reply(
                401, WWW_Authenticate=f'Bearer resource_metadata="{server.url}/.well-known/oauth-protected-resource"'
            )
        status, _, reply = http(
            server.upstream, body, **{k: v for k, v in self.headers.items() if k.lower().startswith("mcp-")}
        )
        self.reply(status, reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def guarded(serve):
    with ThreadingHTTPServer(("127.0.0.1", 0), Guarded) as server:
        server.url, server.token, server.grants = f"http://127.0.0.1:{server.server_port}", "first", []
        server.pkce = {"code_challenge_methods_supported": ["S256"]}
        server.upstream = serve("fs-server", ".", "--http").url + "/mcp"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def browser():
    path = put("browser", f"#!{sys.executable}\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])\n")
    path.chmod(0o755)
    return path


def test_login_once_and_keep_the_tokens(guarded, config, home, browser):
    flags = ["--config", config(secure={"url": guarded.url + "/mcp"})]
    assert "agent-host login secure" in run("agent-host", "doctor", *flags, code=1).stdout
    run("agent-host", "login", "secure", *flags, env={"BROWSER": str(browser)})
    [stored] = (home / ".local/share/agent-host/tokens").glob("*.json")
    assert stored.stat().st_mode & 0o077 == 0 and "grep_files" in run("agent-host", "tools", *flags).stdout

    stored.write_text((HERE / "fixtures/tokens-1.json").read_text().replace("http://SERVER", guarded.url))
    guarded.token = "second"
    assert "grep_files" in run("agent-host", "tools", *flags).stdout
    assert guarded.grants == ["authorization_code", "refresh_token"]


def test_pkce_is_required_and_a_fixed_port_is_on_localhost(guarded, config, browser):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    path = config(s={"url": guarded.url + "/mcp", "oauth": {"scopes": "read write", "callbackPort": port}})
    login = lambda code: run("agent-host", "login", "s", "--config", path, env={"BROWSER": str(browser)}, code=code)
    offered, guarded.pkce = guarded.pkce, {}
    assert "PKCE" in login(1).stderr and not guarded.grants
    guarded.pkce = offered
    login(0)
    assert guarded.asked["redirect_uri"].startswith(f"http://localhost:{port}/")
    assert set(guarded.asked["scope"].split()) == {"read", "write"}
