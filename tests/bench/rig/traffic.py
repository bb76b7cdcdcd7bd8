"""What is sent, and the config and policy that Lockgate judges it by."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass

REVISION = "2026-07-28"
LEGACY_REVISION = "2025-11-25"
META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
}
# A call for more than this waits for a person.
LARGE_AMOUNT = 100_000
RULES = 100
# The rules that cover every call. Each condition is evaluated each time, and the first allows.
APPLYING = [
    ("allow", "args.cents > 0"),
    ("ask", f"args.cents > {LARGE_AMOUNT}"),
    ("deny", "args.account.startsWith('internal-')"),
    ("deny", "has(args.memo) && size(args.memo) > 500"),
    ("ask", "!('agent' in principal.roles) || args.account in ['board', 'treasury']"),
]
HISTORY = "run.failed('*/*') > run.completed('*/*') || 'untrusted' in run.labels"
PROVENANCE = "'untrusted' in run.labels || !run.vouched(args.account)"
BUDGET = """[[budget]]
name = "cents a day"
tools = ["*/*"]
amount = "args.cents"
limit = 9000000000000
window = "24h"
"""
HARNESS = "benchmark-key-of-the-harness-00000000"


def secret(principal: int) -> str:
    return f"benchmark-key-of-principal-{principal:08}"


@dataclass(frozen=True)
class Caller:
    credential: str = secret(0)
    run: str | None = None
    # Only a legacy client has one. It is empty until the gateway has given it.
    session: str | None = None


@dataclass(frozen=True)
class Shape:
    """How large a deployment is. The load uses every part of it."""

    servers: int = 1
    tools: int = 20
    principals: int = 1
    # Named runs, shared out among the principals. With none, each has its default run.
    runs: int = 0
    # The kind of server: `mcp`, `legacy` or `private`.
    kind: str = "mcp"
    # Requests in the file that wrk goes through, again and again.
    requests: int = 10_000

    @property
    def path(self) -> str:
        """The server's path for one of the servers."""
        return f"/{self.kind}/{self.tools // self.servers}"

    def caller(self, number: int) -> Caller:
        """Who sends the request with this number."""
        if self.runs:
            run = number % self.runs
            return Caller(secret(run % self.principals), f"run-{run}")
        # Shifted, so that a principal does not always use the same tools.
        return Caller(
            secret((number + number // self.principals * 7) % self.principals)
        )

    def account(self, number: int) -> str:
        """Each named run keeps to one, which its request can vouch for."""
        return f"acct-{number % self.runs if self.runs else number}"

    def calls(
        self, path: str, caller: Caller | None = None, **arguments: int
    ) -> Iterator[bytes]:
        """Calls that all differ. Only on `/mcp` does a tool's name include its server's."""
        tools = list(range(self.tools))
        random.Random(1).shuffle(tools)
        for number in range(self.requests):
            tool, server = divmod(tools[number % self.tools], self.servers)
            name = f"s{server}__tool_{tool}" if path == "/mcp" else f"tool_{tool}"
            usual = {
                "account": self.account(number),
                "cents": 1 + number,
                "memo": f"memo-{number}",
            }
            params: dict[str, object] = {"name": name, "arguments": usual | arguments}
            yield request(
                path, number, "tools/call", params, caller or self.caller(number)
            )

    def config(self, server_port: int) -> str:
        keys = (
            f'[keys.k{number}]\nsecret = "{secret(number)}"\nroles = ["agent"]\n'
            for number in range(self.principals)
        )
        servers = (
            f'[servers.s{number}]\nurl = "http://127.0.0.1:{server_port}{self.path}"\n'
            for number in range(self.servers)
        )
        harness = f'[keys.harness]\nsecret = "{HARNESS}"\nroles = ["harness"]\n'
        return "".join([*keys, harness, *servers])


MANY_RUNS = Shape(principals=30, runs=300)


def policy(denying: str | None = None) -> str:
    """`denying` is the condition of a sixth rule that covers every call."""
    others = range(RULES - len(APPLYING))
    rules = [("*/*", effect, when) for effect, when in APPLYING]
    rules += [
        (f"*/other_{number}_*", "deny", f"args.cents > {number}") for number in others
    ]
    if denying:
        rules[-1] = ("*/*", "deny", denying)
    return "".join(
        f'[[rule]]\nname = "rule {number}"\nwho = ["role:agent"]\ntools = ["{tools}"]\n'
        f'when = "{when}"\neffect = "{effect}"\n\n'
        for number, (tools, effect, when) in enumerate(rules)
    )


def request(
    path: str,
    number: int | None,
    method: str,
    params: dict[str, object],
    caller: Caller | None = None,
) -> bytes:
    """With no number, a notification."""
    caller = caller or Caller()
    headers = {"Accept": "application/json, text/event-stream"}
    if caller.session is None:
        params = params | {"_meta": META}
        headers |= {"MCP-Protocol-Version": REVISION, "Mcp-Method": method}
        if "name" in params:
            headers["Mcp-Name"] = str(params["name"])
    elif caller.session:
        headers["MCP-Protocol-Version"] = LEGACY_REVISION
        headers["Mcp-Session-Id"] = caller.session
    identity = {} if number is None else {"id": number}
    message = {"jsonrpc": "2.0", **identity, "method": method, "params": params}
    return post(path, message, caller, headers)


def post(path: str, message: object, caller: Caller, headers: dict[str, str]) -> bytes:
    body = json.dumps(message, separators=(",", ":"))
    lines = [
        f"POST {path} HTTP/1.1",
        "Host: 127.0.0.1",
        f"Authorization: Bearer {caller.credential}",
        "Content-Type: application/json",
        *(f"{name}: {value}" for name, value in headers.items()),
        *([f"Lockgate-Run: {caller.run}"] if caller.run else []),
        f"Content-Length: {len(body)}",
    ]
    return "\r\n".join([*lines, "", body]).encode()
