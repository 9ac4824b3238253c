import asyncio
import time
from datetime import UTC, datetime

import pytest
from rig import SECRET, TOKEN, Chat

import turngate

pytestmark = pytest.mark.anyio


@pytest.fixture
async def client(rig):
    async with turngate.Client(rig.url, TOKEN) as client:
        yield client


async def test_messages_and_controls(rig, client):
    chat = Chat(rig, "pydantic_ai:plain:../a b?c#d")
    first = await client.send(chat.id, "hello", author="Ann")
    assert await client.send(chat.id, "hello", id=first, author="Ann") == first
    assert chat.reply() == "Hello."
    await client.edit(chat.id, first, "hi", written=datetime.now(UTC))
    await client.edit(chat.id, first, "an older edit", written="2020-01-31T09:00:00Z")
    with pytest.raises(turngate.Error, match="RFC 3339"):
        await client.send(chat.id, "no zone", written=datetime.now(UTC).replace(tzinfo=None))
    await client.typing(chat.id)
    await client.pause(chat.id, "1h")
    await client.delete(chat.id, await client.send(chat.id, "never mind"))
    await client.say(chat.id, "Sam here.", role="staff")
    assert chat.reply() == "Sam here."
    await client.resume(chat.id)
    assert chat.memory() == ["user: Ann: hi", "assistant: Hello.", "assistant: Sam here."]

    await client.reset(chat.id)
    chat.stall("book for 2", after="user")
    await client.stop(chat.id)
    chat.release()
    assert chat.memory() == []

    await client.erase(chat.id)
    with pytest.raises(turngate.Error, match="409"):
        await client.send(chat.id, "hello", id=first)


async def test_a_bounce_of_no_known_reply_is_refused(client):
    with pytest.raises(turngate.Error, match=r"404.*turn_none"):
        await client.bounce("nobody", "turn_none", "unreachable")


async def test_a_wrong_token_is_named(rig):
    async with turngate.Client(rig.url, "wrong") as client:
        with pytest.raises(turngate.Error, match=r"401.*token"):
            await client.claim("any")


async def test_update_computes_again_after_a_conflict(client):
    async def add_one(document):
        await asyncio.sleep(0)
        return str(int(document.text or 0) + 1)

    await asyncio.gather(*(client.update("count", add_one, agent="adder") for _ in range(5)))
    assert (await client.get("count")).text == "5"


async def test_take(client):
    await client.put(await client.get("todo/a"), b"\xff")
    task = await client.take("todo/")
    assert (task.path, task.content, task.takes) == ("todo/a", b"\xff", 1)
    task = await client.put(await client.put(task, "half"), "done")
    assert await client.take("todo/") is None
    await client.gate("release", path=task.path, reservation=task.token)
    assert (await client.take("todo/")).text == "done"


async def test_stale(client):
    writes = [{"op": "create", "path": "summary", "content": ""}]
    await client.gate("commit", writes=writes, depends_on=[{"path": "source", "version": 0}])
    await client.put(await client.get("source"), "new")
    assert (await client.get("summary")).stale == ("source",)


async def test_documents(client):
    missing = await client.get("a b/ü?.bin")
    assert (missing.version, missing.content) == (0, b"")
    written = await client.put(missing, b"\xff\x00")
    assert await client.get(missing.path) == written
    emptied = await client.put(written, "")
    assert await client.get(missing.path) == emptied
    with pytest.raises(turngate.Error) as refused:
        await client.put(written, "late")
    assert refused.value.problem["reason"] == "stale"

    await client.gate("delete", path=emptied.path, version=emptied.version)
    assert await client.get(missing.path) == missing
    assert (await client.put(missing, "again")).version > emptied.version


async def test_webhook_signatures(rig, client, monkeypatch):
    chat = Chat(rig, "signed")
    await client.say(chat.id, "Shipped ✓", role="assistant")
    chat.reply()
    headers, body = chat.guest.posts[0]
    assert turngate.verify_webhook(SECRET, headers, body)["text"] == "Shipped ✓"

    for forged in [
        (SECRET, headers, body + b" "),
        ("whsec_b3RoZXI=", headers, body),
        (SECRET, {}, body),
        (SECRET, {**headers, "webhook-id": "other"}, body),
        (SECRET, {**headers, "webhook-timestamp": "soon"}, body),
        (SECRET, {**headers, "webhook-signature": "v1,é"}, body),
    ]:
        with pytest.raises(turngate.InvalidWebhook):
            turngate.verify_webhook(*forged)
    with pytest.raises(ValueError, match="empty"):
        turngate.verify_webhook("", headers, body)

    later = time.time() + 400
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(turngate.InvalidWebhook, match="timestamp"):
        turngate.verify_webhook(SECRET, headers, body)
