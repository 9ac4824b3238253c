"""The client of turngate's HTTP API."""

import asyncio
import os
import random
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, Self
from urllib.parse import quote
from uuid import uuid4

import httpx2

REQUEST_ATTEMPTS = 4
UPDATE_ATTEMPTS = 10
TIMEOUT_SECONDS = 60  # This is longer than the gate's own default wait.
CONFLICTS = ("stale", "exists", "deleted")  # These refusals mean that another writer came first.


class Error(Exception):
    """turngate has refused a request. `problem` is its whole answer, with a refusal's `reason` and `diff`."""

    def __init__(self, status: int, problem: dict[str, Any]) -> None:
        super().__init__(status, problem)
        self.status = status
        self.problem = problem

    def __str__(self) -> str:
        return f"turngate answered {self.status}: {self.problem.get('detail')}"


class Stale(Exception):
    """A claim has failed, because the conversation has moved on since the draft began."""


@dataclass(frozen=True)
class Document:
    """One version of a document. A document that does not exist is empty, and has version 0."""

    path: str
    version: int
    content: bytes
    stale: tuple[str, ...] = field(default=(), kw_only=True)
    """The documents that it was committed from and that have changed since."""

    @property
    def text(self) -> str:
        return self.content.decode()


@dataclass(frozen=True)
class Task(Document):
    """A document that you hold. Send `token` as the `reservation` of each write. `takes` counts this take too."""

    token: str
    takes: int


class Client:
    """Calls turngate at `url` with `token`, which default to TURNGATE_URL and TURNGATE_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        url = url or os.environ.get("TURNGATE_URL") or "http://127.0.0.1:8080"
        token = token or os.environ.get("TURNGATE_TOKEN")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx2.AsyncClient(base_url=url, headers=headers, timeout=TIMEOUT_SECONDS)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def send(
        self,
        conversation: str,
        text: str,
        *,
        id: str | None = None,
        written: datetime | str | None = None,
        **fields: Any,
    ) -> str:
        """Stores a person's message, and returns its id. `fields` are a message's others, such as `author`."""
        id = id or uuid4().hex
        await self._turns("send", conversation, id=id, text=text, **_written(written), **fields)
        return id

    async def say(
        self, conversation: str, text: str, *, role: Literal["staff", "assistant"], id: str | None = None, **fields: Any
    ) -> str:
        """Sends the person words that no turn has asked for, and returns their id."""
        id = id or uuid4().hex
        await self._turns("say", conversation, id=id, text=text, role=role, **fields)
        return id

    async def edit(self, conversation: str, id: str, text: str, *, written: datetime | str | None = None) -> None:
        """Replaces a message's text, unless the message has an edit that was `written` later."""
        await self._turns("edit", conversation, id=id, text=text, **_written(written))

    async def delete(self, conversation: str, id: str) -> None:
        await self._turns("delete", conversation, id=id)

    async def typing(self, conversation: str) -> None:
        await self._turns("typing", conversation)

    async def stop(self, conversation: str) -> None:
        await self._turns("stop", conversation)

    async def pause(self, conversation: str, duration: str | None = None) -> None:
        """Pauses the bot for a `duration` such as "30m", or until a resume."""
        await self._turns("pause", conversation, **({} if duration is None else {"for": duration}))

    async def resume(self, conversation: str) -> None:
        await self._turns("resume", conversation)

    async def reset(self, conversation: str) -> None:
        await self._turns("reset", conversation)

    async def bounce(self, conversation: str, id: str, error: str) -> None:
        """Reports that a reply or a part, which the webhook had taken under `id`, did not arrive after all."""
        await self._turns("bounce", conversation, id=id, error=error)

    async def erase(self, conversation: str) -> None:
        await self._turns("erase", conversation)

    async def claim(self, draft: str, note: str = "") -> None:
        """Returns only if the draft is fresh. It raises Stale if it is not, and another error if that is unknown."""
        try:
            await self._post(f"/v1/drafts/{quote(draft, safe='')}/claim", {"note": note})
        except Error as error:
            if error.status == 409:
                raise Stale(error.problem.get("detail")) from None
            raise

    async def get(self, path: str) -> Document:
        """Reads a document's current version."""
        found = await self._post("/v1/gate/get_all", {"paths": [path]})
        entry = found["documents"][0]
        return Document(path, entry.get("version", 0), _content_of(entry), stale=tuple(entry.get("stale", ())))

    async def take(self, prefix: str, *, ttl: str = "5m", wait: str = "0s", agent: str | None = None) -> Task | None:
        """Holds the next document under `prefix` that nobody else holds, or returns None. Keep `wait` under 60s."""
        request = {"prefix": prefix, "ttl": ttl, "wait": wait, "agent": agent, "idempotency_key": uuid4().hex}
        try:
            entry = await self._post("/v1/gate/take", request)
        except Error as error:
            if error.status == 404:
                return None
            raise
        return Task(entry["path"], entry["version"], _content_of(entry), entry["token"], entry["takes"])

    async def put(self, base: Document, content: str | bytes, *, agent: str | None = None) -> Document:
        """Replaces the version that was read, or creates the document if there was none."""
        data = content.encode() if isinstance(content, str) else content
        write = {
            "path": base.path,
            "content": b64encode(data).decode(),
            "base64": True,
            "agent": agent,
            "idempotency_key": uuid4().hex,
            "reservation": base.token if isinstance(base, Task) else None,
        }
        if base.version == 0:
            entry = await self._post("/v1/gate/create", write)
        else:
            entry = await self._post("/v1/gate/put", {**write, "version": base.version})
        return replace(base, version=entry["version"], content=data, stale=())

    async def update(
        self, path: str, compute: Callable[[Document], Awaitable[str | bytes]], *, agent: str | None = None
    ) -> Document:
        """Reads a document and writes what `compute` makes of it. If another writer came first, it starts again."""
        attempt = 1
        while True:
            base = await self.get(path)
            content = await compute(base)
            try:
                return await self.put(base, content, agent=agent)
            except Error as error:
                if error.problem.get("reason") not in CONFLICTS or attempt == UPDATE_ATTEMPTS:
                    raise
            await _back_off(attempt)
            attempt += 1

    async def gate(self, operation: str, **fields: Any) -> dict[str, Any]:
        """Makes any operation of the gate, such as "append". It is sent once, since a repeat may not be safe."""
        return await self._post_once(f"/v1/gate/{quote(operation, safe='')}", fields)

    async def _turns(self, operation: str, conversation: str, **fields: Any) -> None:
        await self._post(f"/v1/turns/{operation}", {"conversation": conversation, **fields})

    async def _post(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        """Posts a request that is safe to repeat, and repeats it while its outcome is unknown."""
        for attempt in range(1, REQUEST_ATTEMPTS):
            try:
                return await self._post_once(path, body)
            except Error as error:
                if error.status != 503:
                    raise
            except httpx2.TransportError:
                pass  # The last attempt raises it, if it lasts.
            await _back_off(attempt)
        return await self._post_once(path, body)

    async def _post_once(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        response = await self._http.post(path, json=body)
        if response.is_success:
            return response.json() if response.content else {}
        is_problem = response.headers.get("Content-Type", "").startswith("application/problem+json")
        raise Error(response.status_code, response.json() if is_problem else {"detail": response.text})


def _written(time: datetime | str | None) -> dict[str, str]:
    """turngate refuses a time without a zone."""
    if time is None:
        return {}
    return {"written": time.isoformat() if isinstance(time, datetime) else time}


def _content_of(entry: Mapping[str, Any]) -> bytes:
    content: str = entry.get("content", "")
    return b64decode(content) if entry.get("base64") else content.encode()


async def _back_off(attempt: int) -> None:
    """Waits longer after each attempt, and by a random part, so that rivals do not meet again."""
    await asyncio.sleep(min(0.1 * 2**attempt, 2) * random.uniform(0.5, 1))
