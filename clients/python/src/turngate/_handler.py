"""The ASGI application that turngate posts its requests to."""

import asyncio
import dataclasses
import hmac
import json
import logging
import os
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from ._client import Client, Stale
from ._run import Respond, Run
from ._turn import Turn

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]

REQUEST_FIELDS = {field.name for field in dataclasses.fields(Turn)} - {"client", "preview", "answer"}

logger = logging.getLogger("turngate")


def agent(respond: Respond, *, key: str | None = None, client: Client | None = None) -> "Handler":
    """Turns a function from a turn to a text into an ASGI application.

    A request must bear `key`, which defaults to TURNGATE_MODEL_API_KEY. Claims go through `client`.
    """
    key = key or os.environ.get("TURNGATE_MODEL_API_KEY")
    if not key:
        raise ValueError("an agent needs a key: set TURNGATE_MODEL_API_KEY to the same secret here and for turngate")
    return Handler(respond, key, client or Client())


class Handler:
    """An agent as an ASGI application. It answers a POST to any path."""

    def __init__(self, respond: Respond, key: str, client: Client) -> None:
        self._respond = respond
        self._authorization = f"Bearer {key}".encode()
        self._client = client

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        response = _Response(send)
        if not hmac.compare_digest(dict(scope["headers"]).get(b"authorization", b""), self._authorization):
            return await response.fail(401, "the key is missing or wrong; turngate sends its MODEL_API_KEY")
        if scope["method"] != "POST":
            return await response.fail(405, "an agent takes only POST")
        try:
            request = json.loads(await _read_body(receive))
            fields = {name: request[name] for name in REQUEST_FIELDS if name in request}
            turn = Turn(**fields, client=self._client, preview=response.preview)
        except (ValueError, TypeError) as error:
            return await response.fail(400, f"this is not a request from turngate: {error}")

        # turngate hangs up when it no longer wants the draft. After the body, that is the only event left to receive.
        async with asyncio.TaskGroup() as tasks:
            answering = tasks.create_task(self._answer(turn, response))
            hanging_up = asyncio.ensure_future(receive())
            hanging_up.add_done_callback(lambda _: answering.cancel())
            answering.add_done_callback(lambda _: hanging_up.cancel())

    async def _answer(self, turn: Turn, response: "_Response") -> None:
        try:
            text = await Run(turn).text(self._respond)
            extras = {name: value for name, value in dataclasses.asdict(turn.answer).items() if value is not None}
            await response.end(200, {"text": text, **extras})
        except Stale:
            # Whatever made the draft stale brings the next one, so this one has nothing to say.
            await response.end(200, {"text": ""})
        except Exception as error:
            logger.exception("the draft %s has failed", turn.draft)
            await response.fail(500, f"{type(error).__name__}: {error}")


class _Response:
    """Sends one JSON object, or lines of them once there is a preview. Until then an error can have its status."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._streaming = False

    async def preview(self, words: str) -> None:
        if not self._streaming:
            self._streaming = True
            await self._start(200, b"application/x-ndjson")
        await self._send({"type": "http.response.body", "body": encode({"delta": words}) + b"\n", "more_body": True})

    async def end(self, status: int, body: dict[str, Any]) -> None:
        line = encode(body) + b"\n"
        if not self._streaming:
            await self._start(status, b"application/json")
        await self._send({"type": "http.response.body", "body": line})

    async def fail(self, status: int, cause: str) -> None:
        await self.end(status, {"error": cause})

    async def _start(self, status: int, media_type: bytes) -> None:
        await self._send({"type": "http.response.start", "status": status, "headers": [(b"content-type", media_type)]})


def encode(value: Any) -> bytes:
    """Writes compact JSON, in which half of a surrogate pair becomes a question mark."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode(errors="replace")


async def _read_body(receive: Receive) -> bytes:
    chunks = []
    while True:
        event = await receive()
        chunks.append(event.get("body", b""))
        if not event.get("more_body"):
            return b"".join(chunks)
