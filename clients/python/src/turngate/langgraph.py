"""Runs a LangGraph graph as a turngate agent."""

from typing import Any
from uuid import UUID

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    ToolMessage,
    messages_from_dict,
)
from langchain_core.runnables import RunnableConfig
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.pregel import Pregel
from langgraph.types import StreamMode

from ._transcript import earlier_items, remember
from ._turn import Turn

NAME = "langgraph"

# No checkpoint has this id, so a run from it starts empty. A run from no id would go on from a discarded draft.
EMPTY_CHECKPOINT = str(UUID(int=0))


async def run(
    graph: Pregel[Any, Any, Any, Any],
    turn: Turn,
    *,
    previews: bool = False,
    config: RunnableConfig | None = None,
    **options: Any,
) -> str:
    """Runs a graph whose state has `messages`, and returns the text of its last one. `options` go to `astream`.

    The thread is the conversation. Each draft forks from the checkpoint of the last reply, which the conversation's
    `state` names, so nothing that a discarded draft wrote is read again.
    """
    given = _messages(turn)
    modes: list[StreamMode] = ["values", "checkpoints", "messages"] if previews else ["values", "checkpoints"]
    values: dict[str, Any] = {}
    checkpoint = None
    events: Any = graph.astream(
        {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *given]},
        _forked(config or {}, turn),
        stream_mode=modes,
        **options,
    )
    async for mode, event in events:
        if mode == "values":
            values = event
        elif mode == "checkpoints":
            checkpoint = event
        elif isinstance(event[0], AIMessage) and event[0].text:
            await turn.preview(event[0].text)

    if "__interrupt__" in values or (checkpoint and checkpoint["next"]):
        raise RuntimeError("the graph was interrupted, and a turn cannot resume it; ask the person in a reply instead")
    if checkpoint and graph.checkpointer:
        state = turn.answer.effects.get("state", turn.state) or {}
        turn.answer.effects["state"] = {**state, NAME: checkpoint["config"]["configurable"]["checkpoint_id"]}

    known = {message.id for message in given}
    new = [m for m in values["messages"] if isinstance(m, AIMessage | ToolMessage) and m.id not in known]
    remember(turn, NAME, [{"type": message.type, "data": message.model_dump(mode="json")} for message in new])
    usages = [m.usage_metadata for m in new if isinstance(m, AIMessage) and m.usage_metadata]
    turn.answer.usage = {
        "input": sum(usage["input_tokens"] for usage in usages),
        "output": sum(usage["output_tokens"] for usage in usages),
        "cached": sum(usage.get("input_token_details", {}).get("cache_read", 0) for usage in usages),
    }
    return str(new[-1].text) if new else ""


def _messages(turn: Turn) -> list[BaseMessage]:
    """Returns the whole chat. Each message has an id, by which the run's new ones are told from these."""
    messages: list[BaseMessage] = earlier_items(
        turn, NAME, user=HumanMessage, assistant=AIMessage, recall=messages_from_dict
    )
    messages.append(HumanMessage(turn.text))
    for index, message in enumerate(messages):
        message.id = message.id or f"{turn.id}-{index}"
    return messages


def _forked(config: RunnableConfig, turn: Turn) -> RunnableConfig:
    checkpoint_id = (turn.state or {}).get(NAME, EMPTY_CHECKPOINT)
    configurable = {"thread_id": turn.conversation, **config.get("configurable", {}), "checkpoint_id": checkpoint_id}
    return {**config, "configurable": configurable}
