"""Small servers that the rig plays itself, and that take no load."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from .traffic import Caller


@contextmanager
def serving(answer: Callable[[str, bytes], object]) -> Iterator[str]:
    """The URL of a server that answers a path and a body with JSON."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = json.dumps(answer(self.path, asked)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def provider() -> Iterator[tuple[str, Caller]]:
    """The settings that trust an identity provider, and a user who has its token."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    published = RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "bench"}

    def answer(path: str, _: bytes) -> object:
        if path == "/keys":
            return {"keys": [published]}
        return {"issuer": issuer, "jwks_uri": f"{issuer}/keys"}

    with serving(answer) as issuer:
        now = int(time.time())
        claims = {
            "iss": issuer,
            "aud": "lockgate",
            "sub": "ann",
            "client_id": "bench",
            "email": "ann@example.com",
            "email_verified": True,
            "groups": ["Engineering"],
            "iat": now,
            "exp": now + 3600,
        }
        token = jwt.encode(claims, key, "RS256", {"kid": "bench", "typ": "at+jwt"})
        settings = (
            f'auth.oidc.issuer = "{issuer}"\n'
            'auth.oidc.audiences = ["lockgate"]\n'
            'auth.oidc.roles.groups.Engineering = ["agent"]\n'
        )
        yield settings, Caller(token)
