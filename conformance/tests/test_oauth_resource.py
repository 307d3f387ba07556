"""Our servers as OAuth protected resources, with the official client and oidc-provider as the identity provider."""

import json
import socket
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from support import HELLO, HERE, TOOLS, http, put, request, run, tool_call
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

NODE = {"NODE_PATH": str(TOOLS / "node_modules")}
KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))
POLICY = """
tiers.admin.tools = ['*']
tiers.guest = {{ tools = ['*'], read_only = true }}

[oauth]
issuer = '{issuer}'
resource = '{resource}'
scopes = ['mcp']
claim = 'groups'
tiers = [{{ value = 'owners', tier = 'admin' }}, {{ value = 'staff', tier = 'guest' }}]
"""


def start_issuer(foreign, key=KEY, name="one", port=0):
    private = jwt.algorithms.RSAAlgorithm.to_jwk(key, as_dict=True) | {"kid": name}
    del private["key_ops"]
    command = lambda port: ["node", HERE / "identity-provider.cjs", port, json.dumps(private)]
    return foreign(command, lambda port: NODE, port)


@pytest.fixture
def issuer(foreign):
    return start_issuer(foreign)


@pytest.fixture
def start(foreign, config, issuer):
    def start(kind):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        resource = f"http://127.0.0.1:{port}/mcp"
        if kind == "gateway":
            policy = put("policy.toml", POLICY.format(issuer=issuer.url, resource=resource))
            command = ["gateway", "--config", config(files=["fs-server", "."]), "--policy", policy, "--listen"]
        else:
            command = ["fixture"]
        env = {"MCP_OAUTH_ISSUER": issuer.url, "MCP_OAUTH_RESOURCE": resource, "MCP_OAUTH_SCOPES": "mcp"}
        server = foreign(
            lambda port: [*command, f"127.0.0.1:{port}"], lambda port: env if kind == "fixture" else {}, port
        )
        server.resource = resource

        def token(key=KEY, algorithm="RS256", kid="one", **claims):
            usual = {"iss": issuer.url, "aud": resource, "sub": "u", "exp": time.time() + 60, "scope": "mcp"}
            claims = {name: value for name, value in (usual | {"groups": ["owners"]} | claims).items() if value}
            return jwt.encode(claims, key and jwt.Key.load(key, algorithm), algorithm, {"kid": kid})

        server.token = token
        server.hello = lambda token: http(resource, request("initialize", HELLO), Authorization=f"Bearer {token}")
        return server

    return start


@pytest.fixture(params=["fixture", "gateway"])
def server(request, start):
    return start(request.param)


def sign_in(server, user, code=0):
    done = run("node", HERE / "oauth-client.cjs", server.resource, user, env=NODE, code=code)
    return done.stderr if code else json.loads(done.stdout)


def test_the_official_client_finds_the_issuer_and_signs_in(server, issuer):
    status, headers, _ = http(server.resource, request("initialize", HELLO))
    metadata = f"{server.url}/.well-known/oauth-protected-resource/mcp"
    assert (status, headers["WWW-Authenticate"]) == (401, f'Bearer resource_metadata="{metadata}", scope="mcp"')
    assert http(metadata)[2]["authorization_servers"] == [issuer.url]
    signed_in = sign_in(server, "owners")
    assert signed_in["tools"] and signed_in["token"] not in server.log.read_text()


def test_a_token_for_one_server_does_not_open_another(start):
    token = sign_in(start("fixture"), "owners")["token"]
    status, headers, body = start("gateway").hello(token)
    assert status == 401 and 'error="invalid_token"' in headers["WWW-Authenticate"] and "another server" in str(body)


def test_only_a_good_token_is_taken(server):
    bad = {
        "expired": server.token(exp=time.time() - 100),
        "endless": server.token(exp=None),
        "early": server.token(nbf=time.time() + 100),
        "no audience": server.token(aud=None),
        "other issuer": server.token(iss="https://other.example"),
        "other key": server.token(OTHER_KEY),
        "unknown key": server.token(OTHER_KEY, kid="two"),
        "shared secret": server.token("s" * 32, "HS256"),
        "unsigned": server.token(None, "none"),
        "bound to a key": server.token(cnf={"jkt": "x"}),
        "no JWT": "sesame",
    }
    assert {name: server.hello(token)[0] for name, token in bad.items()} == dict.fromkeys(bad, 401)
    status, headers, _ = server.hello(server.token(scope="other"))
    assert status == 403 and "insufficient_scope" in headers["WWW-Authenticate"]
    assert server.hello(server.token(aud=["other", server.resource]))[0] == 200


def test_a_websocket_does_not_outlast_its_token(server):
    server.hello(server.token(sub="another"))
    # The issuer's clock may be 30 s from ours.
    end = int(time.time()) + 3
    headers = {"Authorization": f"Bearer {server.token(exp=end - 30)}"}
    with connect(server.url.replace("http", "ws") + "/ws", additional_headers=headers) as stream:
        stream.send(json.dumps(request("initialize", HELLO)))
        assert "result" in json.loads(stream.recv())
        time.sleep(end + 0.1 - time.time())
        stream.send(json.dumps(request("tools/list", id=2)))
        try:
            assert json.loads(stream.recv())["error"]["code"] == -32041
        except ConnectionClosed:
            assert "fixture" in server.args


def test_a_new_key_is_found_and_an_issuer_that_is_down_is_no_bad_token(start, issuer, foreign):
    server = start("fixture")
    assert server.hello(server.token())[0] == 200
    issuer.terminate(), issuer.wait()
    time.sleep(3.1)
    rotated = server.token(OTHER_KEY, kid="two")
    assert [server.hello(token)[0] for token in (rotated, server.token())] == [503, 200]
    start_issuer(foreign, OTHER_KEY, "two", issuer.port)
    time.sleep(3.1)
    assert [server.hello(token)[0] for token in (rotated, server.token())] == [200, 401]


def test_a_claim_gives_the_tier_and_keys_still_work(start, home):
    gateway = start("gateway")
    assert "write_file" in sign_in(gateway, "owners")["tools"]
    assert "write_file" not in sign_in(gateway, "staff")["tools"]
    assert "no tier" in sign_in(gateway, "strangers", code=1)
    assert gateway.hello(run("gateway", "key", "add", "k", "--tier", "guest").stdout.strip())[0] == 200
    headers = {"Mcp_Session_Id": gateway.hello(gateway.token())[1]["Mcp-Session-Id"]}
    call = lambda token: http(
        gateway.resource, tool_call("list_directory", path="."), Authorization=f"Bearer {token}", **headers
    )
    assert call(gateway.token(jti="refreshed"))[0] == 200
    assert call(gateway.token(sub="another"))[0] == 404
    assert '"oauth:u"' in (home / ".local/share/gateway/audit.jsonl").read_text()


def test_settings_that_cannot_be_followed_stop_the_start(config):
    env = {"MCP_OAUTH_ISSUER": "http://id.example", "MCP_OAUTH_RESOURCE": "https://mcp.example/mcp"}
    assert "issuer must be an https URL" in run("fixture", "127.0.0.1:0", env=env, code=1).stderr
    policy = POLICY.format(issuer="https://id.example", resource="https://mcp.example/mcp").replace(
        "'guest' ", "'gust' "
    )
    assert "`gust`" in run("gateway", "--config", config(), "--policy", put("p.toml", policy), code=1).stderr
