"""What an agent is asked, and what it answers."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

from ._client import Client


class Message(TypedDict):
    """A pending message, or a line of the history."""

    id: str
    role: Literal["user", "assistant", "staff"]
    text: str
    author: NotRequired[str]
    attachments: NotRequired[list[dict[str, Any]]]
    metadata: NotRequired[Any]
    button: NotRequired[str]
    written: NotRequired[str]
    memory: NotRequired[Any]


class Previous(TypedDict):
    """The last turn, which ended without a reply."""

    result: str
    claimed: bool
    notes: list[str]
    messages: list[Message]
    refusal: NotRequired[dict[str, Any]]


class Effects(TypedDict, total=False):
    """What turngate commits together with the reply."""

    state: Any
    commit: dict[str, Any]
    pause: dict[str, str]
    wake: dict[str, str]


@dataclass(slots=True)
class Answer:
    """What an answer has beside its text. An agent and its tools fill it in as they run."""

    effects: Effects = field(default_factory=Effects)
    buttons: list[dict[str, str]] = field(default_factory=list)
    attachments: list[dict[str, Any]] = field(default_factory=list)
    template: dict[str, Any] | None = None
    data: Any = None
    memory: Any = None
    usage: dict[str, int] | None = None
    truncated: bool = False


@dataclass(kw_only=True)
class Turn:
    """One request for a draft. The fields up to `refusal` are those of turngate's request."""

    id: str
    draft: str
    conversation: str
    text: str
    history: list[Message]
    pending: list[Message]
    attempt: int = 1
    discarded: int = 0
    more_pending: bool = False
    system: str = ""
    state: Any = None
    wake: dict[str, str] | None = None
    previous: Previous | None = None
    refusal: dict[str, Any] | None = None

    client: Client
    preview: Callable[[str], Awaitable[None]]
    """Shows the next words of the draft to whoever follows the conversation."""
    answer: Answer = field(default_factory=Answer)

    async def claim(self, note: str = "") -> None:
        """Returns only if the draft is still fresh, and raises Stale if it is not."""
        await self.client.claim(self.draft, note)


turn_in_progress: ContextVar[Turn] = ContextVar("turngate.turn")


def current_turn() -> Turn:
    """Returns the turn that the caller is part of, so that a tool can reach it."""
    try:
        return turn_in_progress.get()
    except LookupError:
        raise RuntimeError("there is no turn here: this code was not called by a turngate.agent") from None
