"""A Lockgate check that finds personal data with Presidio's pattern recognizers.

    pip install -r requirements.txt
    CHECK_TOKEN=... python service.py [PORT]

It needs no language model and no network. docs/reference/checks.md has the protocol.
"""

import hmac
import json
import os
import re
import sys
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from presidio_analyzer import PatternRecognizer
from presidio_analyzer.predefined_recognizers import (
    CreditCardRecognizer,
    EmailRecognizer,
    IbanRecognizer,
    UsSsnRecognizer,
)
from tldextract import TLDExtract

# What may not leave at all, and what only with a person's consent. All else is masked.
DENIED = {"CREDIT_CARD"}
ASKED = {"IBAN_CODE"}
# Presidio gives any nine digits a small score as a social security number.
MIN_SCORE = 0.5
BASE64 = re.compile(r"[A-Za-z0-9+/=]{48,}")
BEARER = f"Bearer {os.environ['CHECK_TOKEN']}".encode()


class OfflineEmailRecognizer(EmailRecognizer):
    """Presidio's own downloads the list of public suffixes. This uses the packaged one."""

    split = TLDExtract(suffix_list_urls=(), cache_dir=None)

    def validate_result(self, pattern_text: str) -> bool:
        return self.split(pattern_text).fqdn != ""


RECOGNIZERS: list[PatternRecognizer] = [
    CreditCardRecognizer(),
    IbanRecognizer(),
    OfflineEmailRecognizer(),
    UsSsnRecognizer(),
]


def texts(value: object) -> Iterator[str]:
    """Every key, string and whole number in a JSON value, but no image, audio or blob."""
    if isinstance(value, dict):
        binary = "data" if value.get("type") in ("image", "audio") else None
        binary = "blob" if "uri" in value else binary
        for key, member in value.items():
            yield key
            if key != binary or not is_base64(member):
                yield from texts(member)
    elif isinstance(value, list):
        for item in value:
            yield from texts(item)
    elif isinstance(value, str | int):
        yield str(value)


def is_base64(value: object) -> bool:
    return isinstance(value, str) and BASE64.fullmatch(value) is not None


def judge(on: str, content: object) -> dict[str, object]:
    found = {
        text[result.start : result.end]: result.entity_type
        for text in texts(content)
        for recognizer in RECOGNIZERS
        for result in recognizer.analyze(text, recognizer.supported_entities)
        if result.score >= MIN_SCORE
    }
    if not found:
        return {"verdict": "pass"}
    kinds = set(found.values())
    verdict = "pass"
    if on == "arguments" and kinds & DENIED:
        verdict = "deny"
    elif on == "arguments" and kinds & ASKED:
        verdict = "ask"
        # The approver decides about these, so they stay as they are.
        found = {text: kind for text, kind in found.items() if kind not in ASKED}
    return {
        "verdict": verdict,
        "mask": [{"text": text, "as": kind} for text, kind in found.items()],
        "labels": ["personal"],
        "message": f"found {', '.join(sorted(kinds))}",
    }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        if not hmac.compare_digest(
            self.headers.get("Authorization", "").encode(), BEARER
        ):
            self.send_error(401)
            return
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = json.dumps(judge(request["on"], request["content"])).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8480), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
