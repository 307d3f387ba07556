// oidc-provider, on which anyone signs in at once as the user in `login_hint`. That name is also the user's group.
// usage: identity-provider.cjs PORT PRIVATE_JWK
const { Provider } = require("oidc-provider");

const [port, key] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys: [JSON.parse(key)] },
  cookies: { keys: ["test"] },
  scopes: ["openid", "mcp"],
  extraTokenClaims: (_, token) => ({ groups: [token.accountId] }),
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: () => ({ scope: "mcp", accessTokenFormat: "jwt" }),
    },
  },
});
provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  const { params } = await provider.interactionDetails(context.req, context.res);
  const grant = new provider.Grant({ accountId: params.login_hint, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, "mcp");
  const result = { login: { accountId: params.login_hint }, consent: { grantId: await grant.save() } };
  context.redirect(await provider.interactionResult(context.req, context.res, result));
});
provider.listen(port, "127.0.0.1");
