"""Servers on the Python SDKs, each with the tool "add". The argument says which; it prints its URL."""
import secrets
import socket
import sys
import time

import uvicorn

SCOPES = ["read", "write"]


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def registration():
    from mcp.server.auth.settings import ClientRegistrationOptions

    # A client that registers no scopes gets too few.
    return ClientRegistrationOptions(enabled=True, valid_scopes=SCOPES, default_scopes=SCOPES[:1])


def on_fastmcp(origin):
    from fastmcp import FastMCP
    from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider

    auth = InMemoryOAuthProvider(origin, client_registration_options=registration(), required_scopes=SCOPES)
    server = FastMCP("sums", auth=auth)
    server.tool(add)
    return server.http_app()


def on_sdk(origin):
    from mcp.server.auth import provider
    from mcp.server.auth.settings import AuthSettings
    from mcp.server.fastmcp import FastMCP
    from mcp.shared.auth import OAuthToken

    class Grants:
        """The storage behind the SDK's own authorization endpoints. It consents at once."""

        def __init__(self):
            self.kept = {}

        async def register_client(self, client):
            self.kept[client.client_id] = client

        async def find(self, *keys):
            return self.kept.get(keys[-1])

        get_client = load_authorization_code = load_refresh_token = load_access_token = find

        async def authorize(self, client, params):
            code = secrets.token_hex()
            self.kept[code] = provider.AuthorizationCode(
                code=code, client_id=client.client_id, expires_at=time.time() + 60, **params.model_dump()
            )
            return provider.construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

        async def exchange_authorization_code(self, client, grant, *_):
            access, refresh = secrets.token_hex(), secrets.token_hex()
            holder = {"client_id": client.client_id, "scopes": grant.scopes}
            self.kept[access] = provider.AccessToken(token=access, expires_at=int(time.time()) + 3, **holder)
            self.kept[refresh] = provider.RefreshToken(token=refresh, **holder)
            return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3)

        exchange_refresh_token = exchange_authorization_code

    auth = AuthSettings(
        issuer_url=origin,
        resource_server_url=origin + "/mcp",
        client_registration_options=registration(),
        required_scopes=SCOPES,
    )
    server = FastMCP("sums", auth=auth, auth_server_provider=Grants())
    server.add_tool(add)
    return server.streamable_http_app()


def without_auth(**settings):
    from mcp.server.fastmcp import FastMCP

    server = FastMCP("sums", **settings)
    server.add_tool(add)
    return server


kind, port = sys.argv[1:]
listener = socket.create_server(("127.0.0.1", int(port)))
origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
app = {
    "fastmcp": lambda: on_fastmcp(origin),
    "sdk": lambda: on_sdk(origin),
    "stateful": lambda: without_auth().streamable_http_app(),
    "stateless": lambda: without_auth(stateless_http=True).streamable_http_app(),
    "sse": lambda: without_auth(sse_path="/mcp").sse_app(),
}[kind]()
print(f"serving {origin}/mcp", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
