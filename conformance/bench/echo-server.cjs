// The echo tool on the official TypeScript SDK, over HTTP with a session, which is its fastest mode.
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { z } = require("zod");

let transport;
require("node:http")
  .createServer(async (request, response) => {
    if (request.url === "/healthz") return response.end();
    if (!request.headers["mcp-session-id"]) {
      const server = new McpServer({ name: "echo", version: "1" });
      server.registerTool("echo", { inputSchema: { text: z.string() } }, ({ text }) => ({ content: [{ type: "text", text }] }));
      transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => crypto.randomUUID(), enableJsonResponse: true });
      await server.connect(transport);
    }
    await transport.handleRequest(request, response);
  })
  .listen(process.argv[2], "127.0.0.1");
