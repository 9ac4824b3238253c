import assert from "node:assert/strict";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { Client, SignatureError, verifyWebhook } from "turngate";
import { eventually, secret, serve, startTurngate, token } from "./rig.js";

test("the client", async (t) => {
  const { url, client, posts, reply } = await startTurngate(t);

  await t.test("sends to any conversation's id, and erases it", async () => {
    for (const conversation of ["..", "a/b?c#d é"]) {
      const { id } = await client.send(conversation, "hi");
      await client.typing(conversation);
      assert.deepEqual((await reply(conversation)).answers, [id]);
      assert.equal((await client.send(conversation, { id, text: "hi" })).duplicate, true);
      await client.erase(conversation);
      await assert.rejects(client.send(conversation, { id, text: "hi" }), { status: 409 });
    }
  });

  await t.test("throws turngate's errors with their cause", async () => {
    await assert.rejects(new Client({ url, token: "wrong" }).stop("ann"), { name: "TurngateError", status: 401 });
    await assert.rejects(client.pause("ann", "soon"), { status: 400, message: /soon/ });
    await assert.rejects(client.edit("ann", "unknown", "hi"), { status: 404 });
  });

  await t.test("follows live events until its signal is aborted", async () => {
    const stop = new AbortController();
    const events = client.events("live", stop.signal);
    let first;
    const heard = events.next().then(({ value }) => (first = value));
    await eventually("an event", () => first ?? client.send("live", "hi").then(() => false));
    assert.equal(typeof (await heard).event, "string");
    stop.abort();
    await assert.rejects(async () => {
      for await (const _ of events);
    }, /abort/i);
    await assert.rejects(new Client({ url, token: "wrong" }).events("live").next(), { status: 401 });
  });

  await t.test("computes a document again after a conflict", async () => {
    for (const rival of ["creates", "changes"]) {
      const shown = [];
      await client.update("plan.md", async (content) => {
        shown.push(content);
        if (shown.length === 1) await client.update("plan.md", () => `bob ${rival}`);
        return `${content}, ann`;
      });
      assert.deepEqual(shown.slice(1), [`bob ${rival}`]);
      assert.equal((await client.get("plan.md")).content, `bob ${rival}, ann`);
    }
  });

  await t.test("reads back what it wrote, and no document that is deleted or binary", async () => {
    for (const content of ["", "\ufeffa\0b\r\n"]) {
      const version = await client.update("odd", () => content);
      assert.deepEqual(await client.get("odd"), { path: "odd", version, content });
      await client.gate("delete", { path: "odd", version });
      assert.equal(await client.get("odd"), undefined);
    }
    await client.gate("create", { path: "binary", content: "/w==", base64: true });
    await assert.rejects(client.get("binary"), /utf-8/);
  });

  await t.test("writes once if an answer is lost", async (t) => {
    const lost = new Set();
    const lossy = await serve(t, async (request, response) => {
      const headers = { authorization: request.headers.authorization };
      const answer = await fetch(url + request.url, { method: "POST", headers, body: await buffer(request) });
      const body = await answer.text();
      if (lost.has(request.url)) return response.writeHead(answer.status).end(body);
      lost.add(request.url);
      response.destroy();
    });
    const unlucky = new Client({ url: lossy, token });
    assert.equal((await unlucky.send("bob", "hi")).duplicate, true);
    await unlucky.update("tally", (content = "") => `${content}|`);
    await unlucky.update("tally", (content = "") => `${content}|`);
    assert.equal((await client.get("tally")).content, "||");
    await client.update("todo/a", () => "first");
    await client.update("todo/b", () => "second");
    const task = await unlucky.take("todo/");
    assert.deepEqual([task.path, task.content, task.takes], ["todo/a", "first", 1]);
    await client.gate("delete", { path: task.path, reservation: task.token });
    assert.equal((await client.take("todo/")).path, "todo/b");
    assert.equal(await client.take("todo/"), undefined);
    const writes = [{ op: "create", path: "summary", content: "" }];
    await client.gate("commit", { writes, depends_on: [{ path: "source", version: 0 }] });
    await client.update("source", () => "new");
    assert.deepEqual((await client.get("summary")).stale, ["source"]);
  });

  await t.test("takes only a webhook that turngate has signed lately", async (t) => {
    const { body, headers } = posts[0];
    assert.equal(verifyWebhook(body.toString(), new Headers(headers), secret).conversation, "..");
    assert.throws(() => verifyWebhook(`${body} `, headers, secret), SignatureError);
    assert.throws(() => verifyWebhook(body, { ...headers, "webhook-id": "other" }, secret), SignatureError);
    assert.throws(() => verifyWebhook(body, {}, secret), SignatureError);
    assert.throws(() => verifyWebhook(body, headers, "whsec_b3RoZXI="), SignatureError);
    assert.throws(() => verifyWebhook(body, headers, ""), /no secret/);
    const later = Date.now() + 6 * 60_000;
    t.mock.method(Date, "now", () => later);
    assert.throws(() => verifyWebhook(body, headers, secret), /five minutes/);
  });
});
