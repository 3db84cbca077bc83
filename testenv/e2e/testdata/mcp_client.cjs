// Calls every tool of `PROGRAM mcp` with the TypeScript SDK's client, which checks each result against the tool's schema.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  const client = new Client({ name: "test", version: "1" });
  client.onerror = (error) => {
    console.error(error);
    process.exitCode = 1;
  };
  await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp"], env: process.env }));
  const results = {};
  for (const tool of (await client.listTools()).tools) {
    const result = await client.callTool({ name: tool.name });
    if (result.isError) throw new Error(`${tool.name}: ${result.content[0].text}`);
    results[tool.name] = result.structuredContent;
  }
  const failure = await client.callTool({ name: "status", arguments: { project: "nowhere/lab" } });
  console.log(JSON.stringify({ answered: Object.keys(results).join(" "), results, failure, instructions: client.getInstructions() }));
  await client.close();
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
