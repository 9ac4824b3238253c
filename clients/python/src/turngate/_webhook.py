"""The check of a webhook's signature, as Standard Webhooks defines it."""

import hmac
import json
import time
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any

TOLERANCE_SECONDS = 300  # An older post may be a replay.


class InvalidWebhook(Exception):
    """A post was not signed just now with the secret."""


def verify_webhook(secret: str, headers: Mapping[str, str], body: bytes) -> dict[str, Any]:
    """Returns the reply or the event in `body`, which must be the bytes as they came, or raises InvalidWebhook."""
    key = b64decode(secret.removeprefix("whsec_"), validate=True)
    if not key:
        raise ValueError("the webhook's secret is empty; give it the value of TURNGATE_WEBHOOK_SECRET")

    headers = {name.lower(): value for name, value in headers.items()}
    try:
        id = headers["webhook-id"]
        timestamp = int(headers["webhook-timestamp"])
        signatures = headers["webhook-signature"].encode().split()
        signed = f"{id}.{timestamp}.".encode() + body
    except (KeyError, ValueError) as error:
        raise InvalidWebhook(f"a header is missing or malformed: {error}") from None

    expected = b"v1," + b64encode(hmac.digest(key, signed, "sha256"))
    if not any(hmac.compare_digest(signature, expected) for signature in signatures):
        raise InvalidWebhook("the signature does not match")
    if abs(time.time() - timestamp) > TOLERANCE_SECONDS:
        raise InvalidWebhook("the timestamp is more than five minutes from now")
    payload: dict[str, Any] = json.loads(body)
    return payload
