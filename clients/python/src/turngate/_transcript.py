"""The conversation as the adapters give it to a framework.

The person's and the staff's words always come from the history, so that edits, deletes and takeovers reach the
framework. Only its own replies, tool calls and tool results are kept as memory.
"""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any, TypeVar

from ._handler import encode, logger
from ._turn import Message, Turn

Item = TypeVar("Item")

MEMORY_BYTES = 256 * 1024  # turngate fails a turn with more.


def earlier_items(
    turn: Turn,
    framework: str,
    *,
    user: Callable[[str], Item],
    assistant: Callable[[str], Item],
    recall: Callable[[Any], Iterable[Item]],
) -> list[Item]:
    """Returns all that comes before the turn's text, as the framework's items."""
    items: list[Item] = []
    for role, lines in groupby(turn.history, key=lambda line: line["role"]):
        if role == "user":
            # A burst was one message when it was answered, and a provider's cache needs it to stay so.
            items.append(user("\n".join(map(_words, lines))))
            continue
        for line in lines:
            memory = line.get("memory")
            if isinstance(memory, dict) and framework in memory:
                items.extend(recall(memory[framework]))
            elif words := _words(line):
                items.append(assistant(words))
    items.extend(map(user, _notices(turn)))
    return items


def remember(turn: Turn, framework: str, items: Any) -> None:
    """Commits a run's items with its reply. If they are too large, the reply is remembered by its text alone."""
    memory = {framework: items}
    size = len(encode(memory))
    if size > MEMORY_BYTES:
        logger.warning("the draft %s has %d bytes of memory, so later turns get only its text", turn.draft, size)
        return
    turn.answer.memory = memory


def _words(line: Message) -> str:
    """Writes a line as turngate writes a turn's text. The author is on every line, so nobody can speak for another."""
    parts = [f"[attached: {file.get('name') or file.get('type')}]" for file in line.get("attachments", [])]
    if line["text"]:
        parts.append(line["text"])
    words = " ".join(parts)
    if author := line.get("author"):
        return "\n".join(f"{author}: {row}" for row in words.split("\n"))
    return words


def _notices(turn: Turn) -> list[str]:
    """Tells the model what has happened that the history does not show."""
    notices: list[str] = []
    if turn.previous and turn.previous["claimed"]:
        # A failed turn's messages are not in the history, and the notes make little sense without them.
        shown = {message["id"] for message in turn.history + turn.pending}
        if turn.previous["result"] == "failed":
            notices.extend(_words(message) for message in turn.previous["messages"] if message["id"] not in shown)
        begun = ", ".join(f'"{note}"' for note in turn.previous["notes"]) or "something that cannot be undone"
        notices.append(f"[Your last turn sent no reply. It may already have done this, so check first: {begun}]")
    if turn.refusal:
        notices.append(f"[Your last draft was not sent, because its writes were refused: {turn.refusal['detail']}]")
    return notices
