"""Lists a server's tools, makes calls and gets its prompts with the official Python SDK.

Usage: python client.py CALLS.json (URL | COMMAND...)
"""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from mcp import Client, MCPError, StdioServerParameters, stdio_client


async def reply_to(client: Client, call: dict[str, Any]) -> dict[str, Any]:
    try:
        # The SDK holds each answer to its tool's output schema.
        result = await client.call_tool(call["name"], call["arguments"])
    except MCPError as error:
        return {"error": {"code": error.code, "message": error.message}}
    return {"result": result.model_dump(mode="json", by_alias=True)}


async def prompts_of(client: Client) -> list[Any]:
    if client.server_capabilities.prompts is None:
        return []
    texts = []
    for prompt in (await client.list_prompts()).prompts:
        # An age also passes for an id and for a report.
        arguments = {argument.name: "24h" for argument in prompt.arguments or []}
        result = await client.get_prompt(prompt.name, arguments)
        texts.append(result.messages[0].content.model_dump()["text"])
    return texts


async def main(calls: list[dict[str, Any]], target: str, *args: str) -> None:
    if target.startswith("http://"):
        client = Client(target)
    else:
        client = Client(stdio_client(StdioServerParameters(command=target, args=list(args))))
    async with client:
        listed = await client.list_tools()
        replies = [await reply_to(client, call) for call in calls]
        prompts = await prompts_of(client)
    tools = [tool.name for tool in listed.tools]
    print(json.dumps({"tools": tools, "replies": replies, "prompts": prompts}))


if __name__ == "__main__":
    asyncio.run(main(json.loads(Path(sys.argv[1]).read_bytes()), *sys.argv[2:]))
