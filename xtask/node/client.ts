// Lists a server's tools, makes calls and gets its prompts with the official TypeScript SDK.
//
// Usage: node client.ts CALLS.json (URL | COMMAND...)

import { readFileSync } from "node:fs";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { McpError } from "@modelcontextprotocol/sdk/types.js";

interface Call {
  name: string;
  arguments: Record<string, unknown>;
}

const [callsFile, target, ...args] = process.argv.slice(2);
if (callsFile === undefined || target === undefined) {
  throw new Error("usage: node client.ts CALLS.json (URL | COMMAND...)");
}

const client = new Client({ name: "typescript-sdk", version: "1" });
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args }),
);

// Once it has the list, the SDK holds each answer to its tool's output schema.
const { tools } = await client.listTools();
const replies: unknown[] = [];
for (const call of JSON.parse(readFileSync(callsFile, "utf8")) as Call[]) {
  try {
    replies.push({ result: await client.callTool(call) });
  } catch (error) {
    if (!(error instanceof McpError)) throw error;
    replies.push({ error: { code: error.code, message: error.message } });
  }
}
const prompts: string[] = [];
if (client.getServerCapabilities()?.prompts) {
  for (const prompt of (await client.listPrompts()).prompts) {
    // An age also passes for an id and for a report.
    const given = Object.fromEntries((prompt.arguments ?? []).map(({ name }) => [name, "24h"]));
    const { messages } = await client.getPrompt({ name: prompt.name, arguments: given });
    prompts.push(...messages.flatMap(({ content }) => (content.type === "text" ? [content.text] : [])));
  }
}
await client.close();
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), replies, prompts }));
