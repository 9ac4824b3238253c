"""Runs a Pydantic AI agent as a turngate agent."""

from collections.abc import AsyncIterable
from dataclasses import replace
from typing import Any

from pydantic_ai import Agent
from pydantic_ai.capabilities import ReinjectSystemPrompt
from pydantic_ai.messages import (
    AgentStreamEvent,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    UserPromptPart,
)

from ._transcript import earlier_items, remember
from ._turn import Turn, current_turn

NAME = "pydantic_ai"


async def run(agent: Agent[Any, str], turn: Turn, *, previews: bool = False, **options: Any) -> str:
    """Runs the agent on the conversation, and returns its output. `options`, such as `deps`, go to `agent.run`."""
    history = earlier_items(
        turn, NAME, user=_user, assistant=_assistant, recall=ModelMessagesTypeAdapter.validate_python
    )
    # Pydantic AI expects the system prompt to be part of any history that it is given.
    options["capabilities"] = [ReinjectSystemPrompt(), *options.get("capabilities", [])]
    if previews:
        options["event_stream_handler"] = _preview
    result = await agent.run(turn.text, message_history=history, **options)

    remember(turn, NAME, ModelMessagesTypeAdapter.dump_python(_own(result.new_messages()), mode="json"))
    usage = result.usage
    turn.answer.usage = {"input": usage.input_tokens, "output": usage.output_tokens, "cached": usage.cache_read_tokens}
    text: str = result.output
    return text


def _own(messages: list[ModelMessage]) -> list[ModelMessage]:
    """Leaves out the person's words, which come before the first response, and the copies of the instructions."""
    own: list[ModelMessage] = []
    for message in messages:
        if isinstance(message, ModelResponse):
            own.append(message)
        elif own:
            own.append(replace(message, instructions=None))
    return own


async def _preview(_: object, events: AsyncIterable[AgentStreamEvent]) -> None:
    async for event in events:
        match event:
            case PartStartEvent(part=TextPart(content=words)):
                await current_turn().preview(words)
            case PartDeltaEvent(delta=TextPartDelta(content_delta=words)):
                await current_turn().preview(words)


def _user(text: str) -> ModelMessage:
    return ModelRequest([UserPromptPart(text)])


def _assistant(text: str) -> ModelMessage:
    return ModelResponse([TextPart(text)])
