"""A mail server on loopback that demands TLS and a password, and prints each message as JSON.

Takes `starttls` or `implicit`, a certificate, its key and the password. It prints its port first.
It knows no mailbox `gone@`, and puts `full@` off for ever and `grey@` once.
"""

import asyncio
import email
import email.policy
import json
import logging
import ssl
import sys
import warnings

from aiosmtpd.smtp import SMTP, AuthResult

mode, certificate, key, password = sys.argv[1:]
# aiosmtpd cannot tell that a connection has begun with TLS, and warns of its own deprecations.
warnings.simplefilter("ignore")
logging.disable(logging.WARNING)


class Mailboxes:
    def __init__(self):
        self.seen = set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        is_new = address not in self.seen
        self.seen.add(address)
        if address.startswith("gone@"):
            return "550 5.1.1 No such user"
        if address.startswith("full@") or (address.startswith("grey@") and is_new):
            return "452 4.2.2 Not now"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(
            envelope.content, policy=email.policy.default
        )
        got = {
            "to": envelope.rcpt_tos,
            "headers": {name: str(value) for name, value in message.items()},
            "body": message.get_content(),
            "defects": [repr(defect) for defect in message.defects],
            "secure": server.transport.get_extra_info("ssl_object") is not None,
            "authenticated": session.authenticated,
        }
        print(json.dumps(got), flush=True)
        return "250 OK"


def authenticate(server, session, envelope, mechanism, login):
    if (login.login, login.password) == (b"gate", password.encode()):
        return AuthResult(success=True)
    # A careless server repeats what it was sent.
    return AuthResult(
        success=False, handled=False, message=f"535 No: {login.password.decode()}"
    )


async def main():
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    is_implicit = mode == "implicit"
    mailboxes = Mailboxes()

    def session():
        return SMTP(
            mailboxes,
            hostname="localhost",
            tls_context=None if is_implicit else tls,
            require_starttls=not is_implicit,
            authenticator=authenticate,
            auth_required=True,
            auth_require_tls=not is_implicit,
        )

    loop = asyncio.get_running_loop()
    server = await loop.create_server(
        session, "127.0.0.1", 0, ssl=tls if is_implicit else None
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
