"""Runs an agent of the OpenAI Agents SDK as a turngate agent."""

from typing import Any

from agents import Agent, Runner, RunResult, RunResultStreaming, TResponseInputItem

from ._transcript import earlier_items, remember
from ._turn import Turn

NAME = "openai_agents"

OTHER_MEMORIES = ("session", "conversation_id", "previous_response_id", "auto_previous_response_id")


async def run(agent: Agent[Any], turn: Turn, *, previews: bool = False, **options: Any) -> str:
    """Runs the agent on the conversation, and returns its output. `options`, such as `context`, go to the Runner."""
    for name in OTHER_MEMORIES:
        if options.get(name):
            raise ValueError(f"leave out {name}: it would remember discarded drafts, and turngate keeps the memory")

    items = earlier_items(turn, NAME, user=_user, assistant=_assistant, recall=list)
    items.append(_user(turn.text))
    result: RunResult | RunResultStreaming
    if previews:
        result = Runner.run_streamed(agent, items, **options)
        await _preview(result, turn)
    else:
        result = await Runner.run(agent, items, **options)
    if result.interruptions:
        raise RuntimeError("a tool needs approval, and a turn cannot resume the run; ask the person in a reply instead")

    remember(turn, NAME, [item.to_input_item() for item in result.new_items])
    usage = result.context_wrapper.usage
    turn.answer.usage = {
        "input": usage.input_tokens,
        "output": usage.output_tokens,
        "cached": usage.input_tokens_details.cached_tokens,
    }
    text: str = result.final_output
    return text


async def _preview(result: RunResultStreaming, turn: Turn) -> None:
    try:
        async for event in result.stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                await turn.preview(event.data.delta)
    except BaseException:
        result.cancel()  # The run is a task of its own, which would go on.
        raise


def _user(text: str) -> TResponseInputItem:
    return {"role": "user", "content": text}


def _assistant(text: str) -> TResponseInputItem:
    return {"role": "assistant", "content": text}
