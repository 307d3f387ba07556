// The official TypeScript client: lists the tools, makes one call, and prints both.
// usage: sdk-client.cjs TOOL ARGUMENTS_JSON URL|COMMAND...
const sdk = (path) => require(`@modelcontextprotocol/sdk/client/${path}.js`);

async function main(name, json, target, ...args) {
  const transport = target.endsWith("/sse")
    ? new (sdk("sse").SSEClientTransport)(new URL(target))
    : target.startsWith("ws:")
      ? new (sdk("websocket").WebSocketClientTransport)(new URL(target))
      : target.startsWith("http:")
        ? new (sdk("streamableHttp").StreamableHTTPClientTransport)(new URL(target))
        : new (sdk("stdio").StdioClientTransport)({ command: target, args });
  const client = new (sdk("index").Client)({ name: "test", version: "1" });
  await client.connect(transport);
  const tools = (await client.listTools()).tools.map((tool) => tool.name);
  const result = await client.callTool({ name, arguments: JSON.parse(json) });
  console.log(JSON.stringify({ tools, result }));
  await client.close();
}

main(...process.argv.slice(2));
