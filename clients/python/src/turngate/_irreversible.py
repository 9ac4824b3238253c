"""The mark of a tool that must claim the draft before it acts."""

import asyncio
import functools
import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import Any, TypeVar, cast, overload
from uuid import UUID

from ._run import Run, run_in_progress

Tool = TypeVar("Tool", bound=Callable[..., Any])

NOTE_BYTES = 1024  # turngate refuses a longer note.


@overload
def irreversible(tool: Tool, /) -> Tool: ...
@overload
def irreversible(*, note: str) -> Callable[[Tool], Tool]: ...
def irreversible(tool: Tool | None = None, /, *, note: str | None = None) -> Tool | Callable[[Tool], Tool]:
    """Makes a function claim the draft before each call. If the draft is stale, it is not called, and the run ends.

    The claim's note is the function's name and arguments, or `note` filled in with them, as in "refund {order}".
    Put this decorator below the framework's own.
    """
    if tool is None:
        return lambda tool: _claiming(tool, note)
    return _claiming(tool, note)


def _claiming(tool: Tool, template: str | None) -> Tool:
    if not inspect.isroutine(tool) or inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
        raise TypeError("turngate.irreversible takes a function that returns; put it below the framework's decorator")
    name = tool.__name__
    signature = inspect.signature(tool)

    def note_for(*args: Any, **kwargs: Any) -> str:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        note = _describe(name, bound.arguments) if template is None else template.format_map(bound.arguments)
        return note.encode(errors="replace")[:NOTE_BYTES].decode(errors="ignore")

    @functools.wraps(tool)
    async def on_the_loop(*args: Any, **kwargs: Any) -> Any:
        run = _run_of(name)
        await run.claim(note_for(*args, **kwargs))
        return await run.finish(tool(*args, **kwargs))

    @functools.wraps(tool)
    def in_a_thread(*args: Any, **kwargs: Any) -> Any:
        run = _run_of(name)
        if _running_loop() is run.loop:
            raise RuntimeError(f"{name} would block the event loop; make it async, or call it with asyncio.to_thread")
        asyncio.run_coroutine_threadsafe(run.claim(note_for(*args, **kwargs)), run.loop).result()
        return tool(*args, **kwargs)

    return cast(Tool, on_the_loop if inspect.iscoroutinefunction(tool) else in_a_thread)


def _describe(name: str, arguments: Mapping[str, Any]) -> str:
    """Writes a call with its plain arguments. Another kind may be a framework's context, which can hold secrets."""
    shown = []
    for parameter, value in arguments.items():
        with suppress(TypeError, ValueError):
            shown.append(f"{parameter}={json.dumps(value, ensure_ascii=False, default=_as_text)}")
    return f"{name}({', '.join(shown)})"


def _as_text(value: object) -> str:
    if isinstance(value, date | time | Decimal | UUID):
        return str(value)
    raise TypeError(f"{type(value).__name__} is not a plain value")


def _run_of(name: str) -> Run:
    try:
        return run_in_progress.get()
    except LookupError:
        raise RuntimeError(f"{name} is irreversible, but was called outside a turn, with no draft to claim") from None


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
