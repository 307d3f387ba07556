"""What every HTTP server of ours does with a browser, a slow client and another user."""

import json
import os
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from support import CHAT_MODEL

ORIGIN = "https://app.example"


@pytest.fixture
def servers(serve, config):
    """Each kind of server, with a route that needs admission."""
    env = {"MCP_ALLOWED_ORIGINS": ORIGIN}
    gateway = ["gateway", "--config", config(f=["fs-server", "."]), "--anonymous-tier", "admin", "--listen"]
    return {
        "fs-server": serve("fs-server", ".", "--http", env=env).url + "/mcp",
        "llm-server": serve("llm-server", "--model", CHAT_MODEL, "--listen", env=env).url + "/v1/models",
        "gateway": serve(*gateway, env=env).url + "/v1/models",
    }


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=60)


def test_preflight_is_answered_for_allowed_origins_and_a_slow_header_ends(servers):
    slow = [connect(url) for url in servers.values()]
    for each in slow:
        each.sendall(b"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nX-Slow: ")
    for url in servers.values():
        for origin in (ORIGIN, "https://other.example"):
            with connect(url) as browser:
                head = f"OPTIONS {urlsplit(url).path} HTTP/1.1\r\nHost: 127.0.0.1\r\nOrigin: {origin}\r\n"
                asks = "Access-Control-Request-Method: POST\r\nAccess-Control-Request-Headers: authorization\r\n\r\n"
                browser.sendall((head + asks).encode())
                reply = browser.recv(4096).decode().lower()
            assert (f"access-control-allow-origin: {origin}" in reply) == (origin == ORIGIN), reply
            assert ("allow-headers: authorization" in reply) == (origin == ORIGIN), reply
    for each in slow:
        with each:
            assert b" 200 " not in each.makefile("rb").read()


def test_without_a_token_only_the_servers_own_user_is_served(servers, serve):
    def status(url, user, token=""):
        """From a real program of that user's."""
        ask = "import json, sys, urllib.request as u\ntry: print(u.urlopen(u.Request(sys.argv[1], headers=json.loads(sys.argv[2]))).status)\nexcept u.HTTPError as e: print(e.code)"
        headers = json.dumps({"Authorization": f"Bearer {token}"} if token else {})
        become = (
            []
            if user is None
            else ["setpriv", f"--reuid={user}"]
            if os.geteuid() == 0
            else ["sudo", "-n", "-u", f"#{user}"]
        )
        return int(subprocess.check_output([*become, "/usr/bin/python3", "-c", ask, url, headers], cwd="/"))

    assert {name: status(url, 65534) for name, url in servers.items()} == {
        "fs-server": 401,
        "llm-server": 401,
        "gateway": 200,
    }
    assert status(servers["llm-server"], None) == 200
    keyed = serve("llm-server", "--model", CHAT_MODEL, "--listen", env={"LLM_SERVER_API_KEY": "k"}).url + "/v1/models"
    assert status(keyed, 65534, "k") == 200
