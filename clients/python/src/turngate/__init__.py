"""Write an agent for turngate, and call turngate, from Python."""

from ._client import Client, Document, Error, Stale, Task
from ._handler import Handler, agent
from ._irreversible import irreversible
from ._turn import Answer, Effects, Message, Previous, Turn, current_turn
from ._webhook import InvalidWebhook, verify_webhook

__all__ = [
    "Answer",
    "Client",
    "Document",
    "Effects",
    "Error",
    "Handler",
    "InvalidWebhook",
    "Message",
    "Previous",
    "Stale",
    "Task",
    "Turn",
    "agent",
    "current_turn",
    "irreversible",
    "verify_webhook",
]
