import json
from uuid import uuid4

import httpx2
import pytest
from rig import Chat, eventually

FRAMEWORKS = ["langgraph", "openai_agents", "pydantic_ai"]
BOOKED_FOUR = ["call: book {'people': 4}", "tool: table of 4", "assistant: Done: table of 4"]
GREETED = ["user: hi", "assistant: Hello."]

each_framework = pytest.mark.parametrize("framework", FRAMEWORKS)


def chat_with(rig, framework, style="plain"):
    return Chat(rig, f"{framework}:{style}:{uuid4().hex}")


def thread_of(chat):
    return httpx2.get(f"{chat.rig.agent_url}/thread", params={"conversation": chat.id}).json()


@each_framework
@pytest.mark.parametrize("style", ["plain", "previews"])
def test_a_correction_cancels_the_run(rig, framework, style):
    chat = chat_with(rig, framework, style)
    chat.stall("book for 2", after="user")
    chat.do("send", text="no, for 4")
    eventually(chat.guest.hung_up.is_set)
    chat.release()

    assert chat.reply() == "Done: table of 4"
    assert chat.memory() == ["user: book for 2\nno, for 4", *BOOKED_FOUR]
    assert chat.guest.bookings == [4]


@each_framework
@pytest.mark.parametrize("style", ["plain", "previews", "thread"])
def test_a_stale_claim_ends_the_run(patient_rig, framework, style):
    chat = chat_with(patient_rig, framework, style)
    chat.ask("hi")
    chat.stall("book for 2", after="user")
    chat.do("send", text="no, for 4")
    chat.release()

    assert chat.reply() == "Done: table of 4"
    assert chat.memory() == [*GREETED, "user: book for 2\nno, for 4", *BOOKED_FOUR]
    assert chat.guest.bookings == [4]


@each_framework
def test_a_run_that_goes_stale_between_two_bookings_is_told_to_the_next(rig, framework):
    chat = chat_with(rig, framework)
    chat.stall("book for 12", after="tool")
    chat.do("send", text="wait")
    chat.release()

    assert chat.reply() == "Hello."
    assert chat.guest.bookings == [12]
    _, asked, notice, question = chat.guest.prompts[-1]
    assert (asked, question) == ("user: book for 12", "user: wait")
    assert notice.endswith('check first: "book(people=12)"]')


def test_the_checkpointer_has_the_chat(rig):
    chat = chat_with(rig, "langgraph")
    chat.ask("hi")
    chat.stall("menu 3", after="tool")
    chat.do("send", text="no, for 4")
    chat.release()
    chat.reply()
    assert thread_of(chat) == ["hi", "Hello.", "menu 3\nno, for 4", "", "table of 4", "Done: table of 4"]


@each_framework
def test_edits_deletes_takeovers_and_resets_reach_the_memory(rig, framework):
    chat = chat_with(rig, framework)
    chat.ask("my card is 1234, book for 4", id="card")
    chat.do("edit", id="card", text="book for 4")
    chat.do("pause")
    chat.do("send", text="a secret", id="secret")
    chat.do("send", text="a person,\nplease", author="Ann")
    chat.do("say", role="staff", author="Sam", text="Here I am.")
    assert chat.reply() == "Here I am."
    chat.do("delete", id="secret")
    chat.do("resume")
    takeover = ["user: Ann: a person,\nAnn: please", "assistant: Sam: Here I am."]
    assert chat.memory() == ["user: book for 4", *BOOKED_FOUR, *takeover]

    chat.do("reset")
    assert chat.memory() == []


@each_framework
def test_a_large_tool_result_is_remembered_and_a_huge_one_fails_nothing(rig, framework):
    chat = chat_with(rig, framework)
    done = chat.ask("menu 40000")
    assert chat.memory()[2] == "tool: " + "x" * 40000
    assert chat.ask("menu 300000") == done
    assert chat.memory()[-2:] == ["user: menu 300000", f"assistant: {done}"]


@each_framework
def test_previews_and_usage(rig, framework):
    chat = chat_with(rig, framework, "previews")
    request = {"id": "t", "draft": "d", "conversation": chat.id, "text": "hi", "history": [], "pending": []}
    headers = {"Authorization": f"Bearer {rig.settings['MODEL_API_KEY']}"}
    response = httpx2.post(f"{rig.agent_url}/agent", json=request, headers=headers, timeout=60)
    *deltas, answer = map(json.loads, response.text.splitlines())
    assert "".join(piece["delta"] for piece in deltas) == answer["text"] == "Hello."
    assert answer["usage"] == {"input": 7, "output": 3, "cached": 4}


@pytest.mark.parametrize("victim", ["worker", "agent"])
def test_a_crash_books_once(rig, victim):
    """One crash meets each framework twice: before its booking, and between its booking and its reply."""
    before = [chat_with(rig, framework) for framework in FRAMEWORKS]
    after = [chat_with(rig, framework) for framework in FRAMEWORKS]
    for chat in before:
        chat.ask("hi")
        chat.stall("book for 2", after="user")
        chat.do("send", text="no, for 4")
        eventually(chat.guest.hung_up.is_set)
        chat.guest.hung_up.clear()
        eventually(lambda chat=chat: chat.guest.prompts[-1][-1].endswith("no, for 4"))
    for chat in after:
        chat.stall("book for 4", after="tool")

    getattr(rig, victim).crash()
    for chat in before + after:
        eventually(chat.guest.hung_up.is_set)
        chat.release()
    rig.wait_until_ready()

    for chat in before:
        assert chat.reply() == "Done: table of 4"
        assert chat.memory() == [*GREETED, "user: book for 2\nno, for 4", *BOOKED_FOUR]
        assert chat.guest.bookings == [4]
    for chat in after:
        assert chat.reply() == "Sorry."
        past = chat.memory()
        assert past[0] == "user: book for 4"
        assert past[-1].endswith('check first: "book(people=4)"]')
        assert not any(line.startswith("call:") for line in past)
        assert chat.guest.bookings == [4]
