"""An agent that books a table, and claims the turn before it does.

    pip install ./clients/python uvicorn
    export TURNGATE_MODEL_API_KEY=a-secret   # for both of these
    python3 examples/agent.py
    TURNGATE_MODEL_KIND=http TURNGATE_MODEL_URL=http://127.0.0.1:9000 turngate serve
"""

import asyncio
import json
import os
import socket

import turngate
import uvicorn

THINK_SECONDS = float(os.environ.get("THINK_SECONDS", "2"))


@turngate.irreversible
async def book(wish: str) -> None:
    print("booked", json.dumps(wish), flush=True)


@turngate.agent
async def app(turn: turngate.Turn) -> str:
    print("thinking", flush=True)
    try:
        await asyncio.sleep(THINK_SECONDS)  # This stands in for a model.
    except asyncio.CancelledError:  # A newer message has discarded the draft.
        print("stopped", flush=True)
        raise
    await book(turn.text)
    return "Booked: " + turn.pending[-1]["text"]


listener = socket.create_server(("127.0.0.1", int(os.environ.get("PORT", "9000"))))
print("listening", flush=True)
uvicorn.Server(uvicorn.Config(app)).run([listener])
