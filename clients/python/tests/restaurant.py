"""An agent of each kind, mounted in one server. The first part of a conversation's id says which answers it."""

import asyncio
import socket
import sys

import agents
import httpx2
import pydantic_ai
import uvicorn
from fastapi import FastAPI
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import turngate
import turngate.langgraph
import turngate.openai_agents
import turngate.pydantic_ai

LISTENER, WORLD, CHECKPOINTS = sys.argv[1:]
SYSTEM = "Be brief."


async def name_the_guest(request):
    request.headers["Guest"] = turngate.current_turn().conversation


http = httpx2.AsyncClient(base_url=WORLD, timeout=120, event_hooks={"request": [name_the_guest]})
openai = AsyncOpenAI(base_url=WORLD, api_key="none", http_client=http)


@turngate.irreversible
async def book(people: int) -> str:
    """Book a table."""
    await http.post("/bookings", json={"conversation": turngate.current_turn().conversation, "people": people})
    return f"table of {people}"


@turngate.irreversible
def book_in_a_thread(people: int) -> str:
    """Book a table."""
    httpx2.post(f"{WORLD}/bookings", json={"conversation": turngate.current_turn().conversation, "people": people})
    return f"table of {people}"


book_in_a_thread.__name__ = "book"


def menu(size: int) -> str:
    """Read the menu."""
    return "x" * size


def runners(tools, checkpointer):
    chat = ChatOpenAI(model="stand-in", base_url=WORLD, api_key="none", http_async_client=http)
    graph = create_agent(chat, tools, system_prompt=SYSTEM, checkpointer=checkpointer)
    sdk = agents.Agent(
        "host",
        instructions=SYSTEM,
        model=agents.OpenAIChatCompletionsModel("stand-in", openai),
        tools=[agents.function_tool(tool) for tool in tools],
    )
    model = OpenAIChatModel("stand-in", provider=OpenAIProvider(openai_client=openai))
    return {
        "langgraph": (turngate.langgraph.run, graph),
        "openai_agents": (turngate.openai_agents.run, sdk),
        "pydantic_ai": (turngate.pydantic_ai.run, pydantic_ai.Agent(model, system_prompt=SYSTEM, tools=tools)),
    }


async def main():
    agents.set_tracing_disabled(True)
    async with AsyncSqliteSaver.from_conn_string(CHECKPOINTS) as checkpointer:
        plain = runners([book, menu], checkpointer)
        threaded = runners([book_in_a_thread, menu], checkpointer)

        async def respond(turn):
            framework, style, _ = turn.conversation.split(":")
            run, agent = (threaded if style == "thread" else plain)[framework]
            return await run(agent, turn, previews=style == "previews")

        app = FastAPI()
        app.add_route("/agent", turngate.agent(respond), methods=["POST"])

        @app.get("/thread")
        async def thread(conversation: str):
            state = await plain["langgraph"][1].aget_state({"configurable": {"thread_id": conversation}})
            return [message.text for message in state.values["messages"]]

        await uvicorn.Server(uvicorn.Config(app)).serve([socket.socket(fileno=int(LISTENER))])


asyncio.run(main())
