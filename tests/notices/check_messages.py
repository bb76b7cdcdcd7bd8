"""Holds the messages on stdin against Slack's and Microsoft's own models of them."""

import json
import sys

from microsoft_teams import cards
from slack_sdk.models.blocks import Block


def check_element(element):
    """The models keep members that they do not know, so those are looked for apart."""
    name = "OpenUrlAction" if element["type"] == "Action.OpenUrl" else element["type"]
    model = getattr(cards, name).model_validate(element)
    assert set(model.model_extra or ()) <= {"$schema"}, model.model_extra
    for part in ("body", "inlines", "actions"):
        for inner in element.get(part, ()):
            check_element(inner)


messages = json.load(sys.stdin.buffer)
for message in messages["teams"]:
    (attachment,) = message["attachments"]
    assert message["type"] == "message"
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    check_element(attachment["content"])
for message in messages["slack"]:
    for block in message["blocks"]:
        # Turning it back checks each member's limits, and drops any that Slack does not have.
        assert Block.parse(block).to_dict() == block, block
