"""Drives `dreamstore mcp` with the official client. Arguments: the command, and a workspace."""

import asyncio
import sys
from typing import Any

from mcp import Client, StdioServerParameters, stdio_client
from mcp.types import TextContent


async def call(client: Client, tool: str, *, fails: bool = False, **arguments: Any) -> str:
    result = await client.call_tool(tool, arguments)
    (content,) = result.content
    assert isinstance(content, TextContent)
    assert result.is_error == fails, content.text
    return content.text


async def check(client: Client, note: str) -> None:
    assert "make ship" in (client.instructions or "")
    tools = (await client.list_tools()).tools
    writers = [tool for tool in tools if tool.annotations and not tool.annotations.read_only_hint]
    assert len(writers) == 5

    lines = [f"fact {number}" for number in range(32)]
    await asyncio.gather(*(call(client, "memory_append", path=note, content=line) for line in lines))
    view = await call(client, "memory_read", path=note)
    assert sorted(row.split("\t")[1] for row in view.splitlines()[1:]) == sorted(lines)
    await call(client, "memory_write", path=note, content="東京の rollback\n", reason="Tidied")
    assert note in await call(client, "memory_search", query="東京")
    assert note in await call(client, "memory_list")
    assert "Tidied" in await call(client, "memory_history", path=note)

    rule = "/memories/rules/ops/a.md"
    values = {"path": rule, "old_path": rule, "new_path": f"{rule}.moved", "content": "x", "old_str": "rule"}
    for tool in writers:
        arguments = {name: values[name] for name in tool.input_schema["required"]}
        assert "read-only" in await call(client, tool.name, fails=True, **arguments)


async def main(command: str, root: str) -> None:
    flags = ["--root", root, "mcp", "--read-write", "team", "--read-only", "rules", "--session", "python"]
    for mode in ("auto", "legacy"):
        async with Client(stdio_client(StdioServerParameters(command=command, args=flags)), mode=mode) as client:
            await check(client, f"/memories/team/{mode}.md")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
