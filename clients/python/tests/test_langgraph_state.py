from operator import add
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

import turngate
from turngate.langgraph import run

pytestmark = pytest.mark.anyio


class State(MessagesState):
    basket: Annotated[list[str], add]


def shop(state):
    item = state["messages"][-1].text
    if item == "approve":
        interrupt("really?")
    return {"basket": [item], "messages": [AIMessage(" ".join([*state["basket"], item]))]}


def graph_with(checkpointer):
    return StateGraph(State).add_node(shop).add_edge(START, "shop").compile(checkpointer)


async def draft(graph, text, state):
    turn = turngate.Turn(
        id=text,
        draft="d",
        conversation="ann",
        text=text,
        history=[],
        pending=[],
        state=state,
        client=None,
        preview=None,
    )
    return await run(graph, turn), turn.answer.effects.get("state")


async def test_other_channels_go_on_from_the_last_reply():
    graph = graph_with(InMemorySaver())
    await draft(graph, "discarded", None)
    _, committed = await draft(graph, "tea", {"mine": 1})
    await draft(graph, "discarded", committed)
    text, state = await draft(graph, "milk", committed)
    assert (text, state["mine"]) == ("tea milk", 1)
    assert (await draft(graph, "afresh", None))[0] == "afresh"


async def test_a_graph_needs_no_checkpointer():
    assert await draft(graph_with(None), "tea", None) == ("tea", None)


@pytest.mark.parametrize("checkpointer", [InMemorySaver(), None])
async def test_an_interrupt_is_an_error(checkpointer):
    with pytest.raises(RuntimeError, match="interrupted"):
        await draft(graph_with(checkpointer), "approve", None)
