// The official TypeScript client, which knows only a server's URL. It signs in as USER, and prints the tools and its token.
// usage: oauth-client.cjs URL USER
const sdk = (path) => require(`@modelcontextprotocol/sdk/client/${path}.js`);

const [target, user] = process.argv.slice(2);
const redirectUrl = "http://127.0.0.1/callback";
const kept = {};

// What a browser would do, up to the address that carries the code.
async function browse(url) {
  const cookies = new Map();
  while (!url.href.startsWith(redirectUrl)) {
    const response = await fetch(url, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    if (!response.headers.has("location")) throw new Error(await response.text());
    url = new URL(response.headers.get("location"), url);
  }
  if (!url.searchParams.has("code")) throw new Error(url.href);
  return url.searchParams.get("code");
}

const authProvider = {
  redirectUrl,
  clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => (kept.verifier = verifier),
  async redirectToAuthorization(url) {
    url.searchParams.set("login_hint", user);
    kept.code = await browse(url);
  },
};

async function main() {
  const transport = () => new (sdk("streamableHttp").StreamableHTTPClientTransport)(new URL(target), { authProvider });
  const client = () => new (sdk("index").Client)({ name: "test", version: "1" });
  const first = transport();
  await client().connect(first).catch((error) => kept.code ?? Promise.reject(error));
  await first.finishAuth(kept.code);
  const signedIn = client();
  await signedIn.connect(transport());
  const tools = (await signedIn.listTools()).tools.map((tool) => tool.name);
  console.log(JSON.stringify({ tools, token: kept.tokens.access_token }));
  await signedIn.close();
}

main();
