"""A shop's support agent, written with the OpenAI Agents SDK. docs/agents.md says how to run it."""

import json
from datetime import UTC, date, datetime
from os import environ
from typing import Annotated

import turngate
import uvicorn
from agents import Agent, OpenAIChatCompletionsModel, Tool, function_tool, set_tracing_disabled
from httpx2 import AsyncClient
from openai import AsyncOpenAI
from pydantic import Field
from turngate.openai_agents import run

shop = AsyncClient(base_url=environ["SHOP_URL"], timeout=10)
model = OpenAIChatCompletionsModel(environ["MODEL"], AsyncOpenAI())
set_tracing_disabled(True)  # The SDK would otherwise send every conversation's trace to OpenAI.


# Only the refund acts at once. The other tools fill in the answer, which turngate commits with the reply.
@turngate.irreversible(note="refund {order}")
async def refund(order: int) -> str:
    """Refund an order."""
    body = {"order": order, "customer": turngate.current_turn().conversation}
    response = await shop.post("/refunds", json=body, headers={"Idempotency-Key": f"refund-{order}"})
    response.raise_for_status()
    return "Done."


async def book(day: date, hour: Annotated[int, Field(ge=9, le=16)]) -> str:
    """Book a repair."""
    turn = turngate.current_turn()
    slot = await turn.client.get(f"bookings/{day}/{hour}")
    if slot.version:
        return "Taken."
    commit = turn.answer.effects.setdefault("commit", {"writes": []})
    commit["writes"].append({"op": "create", "path": slot.path, "content": turn.conversation})
    return "Done."


async def add_button(id: str, title: str) -> str:
    """Put a button under the reply."""
    turngate.current_turn().answer.buttons.append({"id": id, "title": title})
    return "Done."


async def remember(key: str, value: str) -> str:
    """Keep a fact about the customer."""
    turn = turngate.current_turn()
    facts = turn.answer.effects.setdefault("state", turn.state or {})
    facts[key] = value
    return "Done."


async def hand_over() -> str:
    """Pass the conversation to a colleague."""
    turngate.current_turn().answer.effects["pause"] = {}
    return "Done."


async def follow_up(seconds: Annotated[int, Field(ge=1)], note: str) -> str:
    """Write again later."""
    turngate.current_turn().answer.effects["wake"] = {"after": f"{seconds}s", "note": note}
    return "Done."


tools: list[Tool] = [function_tool(f) for f in (refund, book, add_button, remember, hand_over, follow_up)]


@turngate.agent
async def app(turn: turngate.Turn) -> str:
    tapped = [message["button"] for message in turn.pending if "button" in message]
    facts = {"now": str(datetime.now(UTC)), "memory": turn.state, "tapped": tapped}
    system = f"You are a bicycle shop's support. {json.dumps(facts, ensure_ascii=False)}"
    return await run(Agent("support", instructions=system, model=model, tools=tools), turn)


uvicorn.run(app, port=int(environ.get("PORT", "9000")))
