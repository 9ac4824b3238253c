"""The life of one draft: it runs until it has a text, is not wanted, or fails a claim."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar
from typing import Any, TypeVar

from ._client import Stale
from ._turn import Turn, turn_in_progress

T = TypeVar("T")

Respond = Callable[[Turn], Awaitable[str]]


class Run:
    """Runs an agent's function for one draft.

    A framework may catch a tool's exception and show it to the model, so raising is not enough to end a run.
    A failed claim therefore cancels the function from outside.
    """

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.loop = asyncio.get_running_loop()
        self._failed_claim: asyncio.Future[Exception] = self.loop.create_future()
        self._side_effects: list[asyncio.Task[Any]] = []
        self._over = False

    async def text(self, respond: Respond) -> str:
        """Returns the function's text. It raises what the function or a claim has raised."""
        responding = asyncio.create_task(self._respond(respond))
        endings: list[asyncio.Future[Any]] = [responding, self._failed_claim]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._over = True
            responding.cancel()
            await asyncio.gather(responding, *self._side_effects, return_exceptions=True)
        if self._failed_claim.done():
            raise self._failed_claim.result()
        return responding.result()

    async def claim(self, note: str) -> None:
        """Claims the draft, and ends the run unless that succeeds."""
        if self._over or self._failed_claim.done():
            raise Stale("the run has ended")
        try:
            await self.turn.claim(note)
        except Exception as error:
            if not self._failed_claim.done():
                self._failed_claim.set_result(error)
            raise

    async def finish(self, side_effect: Coroutine[Any, Any, T]) -> T:
        """Runs a side effect to its end even if the run is cancelled, because half of one is worse than all of it."""
        task = asyncio.create_task(side_effect)
        self._side_effects.append(task)
        return await asyncio.shield(task)

    async def _respond(self, respond: Respond) -> str:
        turn_in_progress.set(self.turn)
        run_in_progress.set(self)
        text = await respond(self.turn)
        if not isinstance(text, str):
            raise TypeError(f'an agent must return a str, or "" to stay silent, not {type(text).__name__}')
        return text


run_in_progress: ContextVar[Run] = ContextVar("turngate.run")
