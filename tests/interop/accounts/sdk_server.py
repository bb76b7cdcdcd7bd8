"""A server of the Python SDK, version 1 or 2, that is its own authorization server.

sdk_server.py PORT REDIRECT_URI

Clients may register, and one exists for each method of authentication, under that method's name.
Every user consents at once. The tool `tokens` counts the refresh tokens in force, and `expire`
ends the access tokens.
"""

import secrets
import sys
import time

import uvicorn
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import (
    AuthSettings,
    ClientRegistrationOptions,
    RevocationOptions,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

try:
    from mcp.server.mcpserver import MCPServer as Server
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server

PORT, REDIRECT_URI = int(sys.argv[1]), sys.argv[2]
ORIGIN = f"http://127.0.0.1:{PORT}"

clients = {
    method: OAuthClientInformationFull(
        client_id=method,
        client_secret=None if method == "none" else "the-secret",
        token_endpoint_auth_method=method,
        redirect_uris=[REDIRECT_URI],
        scope="notes",
    )
    for method in ["client_secret_basic", "client_secret_post", "none"]
}
codes, access_tokens, refresh_tokens = {}, {}, {}


def issue(client, scopes):
    access, refresh = secrets.token_hex(), secrets.token_hex()
    grant = {"client_id": client.client_id, "scopes": scopes}
    access_tokens[access] = AccessToken(token=access, **grant)
    refresh_tokens[refresh] = RefreshToken(token=refresh, **grant)
    return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


class Provider:
    async def get_client(self, client_id):
        return clients.get(client_id)

    async def register_client(self, client):
        clients[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_hex()
        codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 300,
            **params.model_dump(exclude={"state"}),
        )
        return construct_redirect_uri(
            str(params.redirect_uri), code=code, state=params.state
        )

    async def load_authorization_code(self, _client, code):
        return codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return issue(client, codes.pop(code.code).scopes)

    async def load_refresh_token(self, _client, token):
        return refresh_tokens.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        del refresh_tokens[token.token]
        return issue(client, scopes)

    async def load_access_token(self, token):
        return access_tokens.get(token)

    async def revoke_token(self, token):
        refresh_tokens.pop(token.token, None)


settings = AuthSettings(
    issuer_url=ORIGIN,
    resource_server_url=f"{ORIGIN}/mcp",
    required_scopes=["notes"],
    client_registration_options=ClientRegistrationOptions(
        enabled=True, valid_scopes=["notes"]
    ),
    revocation_options=RevocationOptions(enabled=True),
)
server = Server("notes", auth_server_provider=Provider(), auth=settings)


@server.tool()
def tokens() -> str:
    return str(len(refresh_tokens))


@server.tool()
def expire() -> str:
    access_tokens.clear()
    return "expired"


uvicorn.run(server.streamable_http_app(), port=PORT, log_level="warning")
