"""A shop's support agent, written with the OpenAI Agents SDK. docs/agents.md says how to run it."""

import json
from datetime import UTC, date, datetime
from os import environ
from typing import Annotated

from agents import Agent, OpenAIChatCompletionsModel, Runner, Tool, function_tool, set_tracing_disabled
from aiohttp import web
from httpx2 import AsyncClient
from openai import AsyncOpenAI
from pydantic import Field

authorization = {"Authorization": "Bearer " + (environ.get("TURNGATE_TOKEN") or "none")}
turngate = AsyncClient(base_url=environ.get("TURNGATE_URL", "http://127.0.0.1:8080"), headers=authorization, timeout=10)
shop = AsyncClient(base_url=environ["SHOP_URL"], timeout=10)
model = OpenAIChatCompletionsModel(environ["MODEL"], AsyncOpenAI())
set_tracing_disabled(True)  # The SDK would otherwise send every conversation's trace to OpenAI.


async def draft(request: web.Request) -> web.Response:
    turn = await request.json()
    # Only the refund acts at once. The other tools fill in these, which turngate commits with the reply.
    buttons: list[dict[str, str]] = []
    writes: list[dict[str, str]] = []
    effects: dict[str, dict[str, str]] = {"state": turn.get("state", {})}

    async def refund(order: int) -> str:
        """Refund an order."""
        # The claim raises if the customer has written again, and then no money moves.
        (await turngate.post(f"/v1/drafts/{turn['draft']}/claim", json={"note": f"refund {order}"})).raise_for_status()
        body = {"order": order, "customer": turn["conversation"]}
        (await shop.post("/refunds", json=body, headers={"Idempotency-Key": f"refund-{order}"})).raise_for_status()
        return "Done."

    async def book(day: date, hour: Annotated[int, Field(ge=9, le=16)]) -> str:
        """Book a repair."""
        if (found := await turngate.get(f"/v1/docs/bookings/{day}/{hour}")).status_code != 404:
            found.raise_for_status()
            return "Taken."
        writes.append({"op": "create", "path": f"bookings/{day}/{hour}", "content": turn["conversation"]})
        return "Done."

    async def add_button(id: str, title: str) -> str:
        """Put a button under the reply."""
        buttons.append({"id": id, "title": title})
        return "Done."

    async def remember(key: str, value: str) -> str:
        """Keep a fact about the customer."""
        effects["state"][key] = value
        return "Done."

    async def hand_over() -> str:
        """Pass the conversation to a colleague."""
        effects["pause"] = {}
        return "Done."

    async def follow_up(seconds: Annotated[int, Field(ge=1)], note: str) -> str:
        """Write again later."""
        effects["wake"] = {"after": f"{seconds}s", "note": note}
        return "Done."

    tapped = [message["button"] for message in turn["pending"] if "button" in message]
    notes = turn.get("previous", {}).get("notes")
    facts = {"now": str(datetime.now(UTC)), "memory": turn.get("state"), "tapped": tapped, "maybe_done": notes}
    system = f"You are a bicycle shop's support. {json.dumps(facts, ensure_ascii=False)}"
    tools: list[Tool] = [function_tool(f) for f in (refund, book, add_button, remember, hand_over, follow_up)]
    said = [*turn["history"], {"role": "user", "text": turn["text"]}]
    result = await Runner.run(
        Agent("support", instructions=system, model=model, tools=tools),
        [{"role": "user" if m["role"] == "user" else "assistant", "content": m["text"]} for m in said],
    )
    answer = {"text": result.final_output, "buttons": buttons, "effects": {**effects, "commit": {"writes": writes}}}
    return web.json_response(answer)


app = web.Application(client_max_size=64 << 20)  # A turn's attachments can exceed the default of 1 MiB.
app.router.add_post("/", draft)
# turngate closes the connection when it no longer wants the draft, which cancels the handler.
web.run_app(app, host="127.0.0.1", port=int(environ.get("PORT", "9000")), handler_cancellation=True)
