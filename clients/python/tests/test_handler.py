import asyncio
import json
from contextlib import suppress
from datetime import date

import httpx2
import pytest

import turngate

pytestmark = pytest.mark.anyio

REQUEST = {"id": "t", "draft": "d", "conversation": "ann", "text": "hi", "history": [], "pending": [], "new": 1}


class Claims(turngate.Client):
    """Gives each claim the next of its outcomes, which a real worker cannot be made to do on cue."""

    def __init__(self, *outcomes):
        self.outcomes = list(outcomes)
        self.notes = []

    async def claim(self, draft, note=""):
        self.notes.append(note)
        if error := self.outcomes.pop(0):
            raise error


async def post(respond, claims=None, key="key", body=REQUEST):
    transport = httpx2.ASGITransport(turngate.agent(respond, key="key", client=claims or Claims()))
    async with httpx2.AsyncClient(transport=transport) as http:
        return await http.post("http://agent/", json=body, headers={"Authorization": f"Bearer {key}"})


async def test_only_turngate_is_answered(monkeypatch):
    async def respond(turn):
        return turn.text

    assert (await post(respond)).json()["text"] == "hi"
    assert (await post(respond, key="other")).status_code == 401
    for body in [{}, [], 7]:
        assert (await post(respond, body=body)).status_code == 400
    monkeypatch.setenv("TURNGATE_MODEL_API_KEY", "")
    with pytest.raises(ValueError, match="TURNGATE_MODEL_API_KEY"):
        turngate.agent(respond)


async def test_errors_are_never_silence():
    async def forgets_to_return(turn):
        pass

    async def fails_after_a_preview(turn):
        await turn.preview("One")
        raise OSError("down")

    response = await post(forgets_to_return)
    assert response.status_code == 500
    assert "must return a str" in response.text
    lines = (await post(fails_after_a_preview)).text.splitlines()
    assert list(map(json.loads, lines)) == [{"delta": "One"}, {"error": "OSError: down"}]


@pytest.mark.parametrize(
    ("outcome", "status", "answer"),
    [
        (turngate.Stale(), 200, {"text": ""}),
        (turngate.Error(503, {"detail": "no worker"}), 500, {"error": "Error: turngate answered 503: no worker"}),
    ],
)
async def test_a_failed_claim_ends_the_run_even_if_it_is_caught(outcome, status, answer):
    booked = []

    @turngate.irreversible
    async def book():
        booked.append(True)

    async def respond(turn):
        turn.answer.effects["state"] = "booked"
        for _ in range(2):
            with suppress(Exception):
                await book()
        return "Booked."

    response = await post(respond, Claims(outcome, None))
    assert (response.status_code, response.json(), booked) == (status, answer, [])


async def test_a_side_effect_that_has_begun_is_finished():
    begun = asyncio.Event()
    finished = []

    @turngate.irreversible(note="pay {amount}")
    async def pay(amount=5):
        begun.set()
        await asyncio.sleep(0.05)
        finished.append(amount)

    @turngate.irreversible
    async def ship(context, to, day):
        finished.append(to)

    async def respond(turn):
        async with asyncio.TaskGroup() as tools:
            tools.create_task(pay())
            await begun.wait()
            tools.create_task(ship(object(), "Ghent", date(2030, 5, 6)))

    claims = Claims(None, turngate.Stale())
    assert (await post(respond, claims)).json() == {"text": ""}
    assert finished == [5]
    assert claims.notes == ["pay 5", 'ship(to="Ghent", day="2030-05-06")']


async def test_a_tool_that_cannot_claim_does_not_run():
    @turngate.irreversible
    def book():
        raise AssertionError

    async def respond(turn):
        return book()

    with pytest.raises(RuntimeError, match="outside a turn"):
        book()
    assert "would block the event loop" in (await post(respond)).text
