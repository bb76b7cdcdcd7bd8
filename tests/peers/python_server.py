"""A server of both eras, written with the Python SDK. With a port, it speaks HTTP."""

import sys

from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

server = MCPServer("eras")


class Person(BaseModel):
    name: str


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
async def greet(ctx: Context) -> str:
    """Can ask only in the legacy era."""
    answer = await ctx.elicit("Who are you?", Person)
    return f"Hello, {answer.data.name}" if answer.action == "accept" else "Nobody"


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
