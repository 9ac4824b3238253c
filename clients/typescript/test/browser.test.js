// The browser client against the real turngate. The tests in e2e/browser run it in Chromium.
import "fake-indexeddb/auto";
import assert from "node:assert/strict";
import { request } from "node:http";
import { test } from "node:test";
import { Conversation } from "turngate/browser";
import { eventually, serve, startTurngate, token } from "./rig.js";

const texts = (lines) => lines.map((line) => line.text);
const messages = (tab) => tab.view.lines.filter((line) => line.kind === "message");

test("the browser client", async (t) => {
  // Some tests move the clock, which the receiver of a webhook would notice.
  const turngate = await startTurngate(t, { WEBHOOK_URL: "", WEBHOOK_SECRET: "" });

  /** Makes a conversation behind a proxy, whose `intercept` may take a message's request. */
  async function visit(t, id) {
    const site = { down: false, posts: 0, tokens: 0, ttl: "1h", intercept: () => false };
    const proxy = await serve(t, (incoming, response) => {
      const isMessage = incoming.method === "POST" && incoming.url.endsWith("/messages");
      const forward = (onAnswer) => {
        const { method, headers } = incoming;
        const outgoing = request(turngate.url + incoming.url, { method, headers }, onAnswer);
        outgoing.on("error", () => response.destroy());
        incoming.pipe(outgoing);
      };
      if (site.down) return response.destroy();
      if (isMessage) site.posts++;
      if (isMessage && site.intercept(response, forward)) return;
      forward((answer) => {
        answer.on("error", () => response.destroy());
        answer.pipe(response.writeHead(answer.statusCode, answer.headers));
      });
    });
    async function mint(signal) {
      site.tokens++;
      const headers = { Authorization: `Bearer ${token}` };
      const init = { method: "POST", headers, body: JSON.stringify({ ttl: site.ttl }), signal };
      return (await (await fetch(`${turngate.url}/v1/conversations/${id}/tokens`, init)).json()).token;
    }
    site.open = () => {
      const onChange = (view) => Object.assign(tab, { view });
      const tab = new Conversation({ url: `${proxy}/v1/conversations/${id}`, token: mint, onChange });
      tab.until = (what, holds) => eventually(what, () => tab.view && holds(tab.view));
      tab.expect = async (...wanted) => {
        await tab.until("the messages", ({ outbox }) => !outbox.length && messages(tab).length >= wanted.length);
        assert.deepEqual(texts(messages(tab)), wanted);
      };
      t.after(() => tab.close());
      return tab;
    };
    return site;
  }

  await t.test("stores a burst once and in order, through a restart", async (t) => {
    const tab = (await visit(t, "restart")).open();
    await tab.send("before");
    await tab.expect("before");
    const restarted = turngate.restart();
    await Promise.all([..."ABCD"].map((text) => tab.send(text)));
    await restarted;
    await tab.expect("before", ..."ABCD");
  });

  await t.test("keeps one order for two tabs, and sends what a closed one left", async (t) => {
    const site = await visit(t, "tabs");
    site.down = true;
    const [first, second] = [site.open(), site.open()];
    await first.send("A");
    await second.send("B");
    await first.send("C");
    await second.until("the other tab's messages", ({ outbox, offline }) => offline && outbox.length === 3);
    first.close();
    const third = site.open();
    site.down = false;
    await second.expect(..."ABC");
    await third.expect(..."ABC");
  });

  await t.test("keeps a large file through a reload, ahead of a later text", async (t) => {
    const site = await visit(t, "file");
    site.down = true;
    const bytes = Buffer.alloc(6 << 20, "\xff\x00turngate", "latin1");
    const before = site.open();
    await Promise.all([before.send("file", [new File([bytes], "a.bin")]), before.send("text")]);
    await assert.rejects(before.send("", [new File([bytes, bytes], "b.bin")]), /10 MiB/);
    before.close();
    site.down = false;
    const after = site.open();
    await after.expect("file", "text");
    const [file] = messages(after)[0].attachments;
    assert.equal(file.name, "a.bin");
    assert.ok(Buffer.from(file.data, "base64").equals(bytes));
  });

  await t.test("gives another conversation nothing of the outbox", async (t) => {
    const ann = await visit(t, "ann");
    ann.down = true;
    await ann.open().send("Ann's");
    const bob = (await visit(t, "bob")).open();
    await bob.send("Bob's");
    await bob.expect("Bob's");
  });

  await t.test("renews an expired token", async (t) => {
    const site = await visit(t, "token");
    site.ttl = "300ms";
    const tab = site.open();
    await tab.send("A");
    await tab.expect("A");
    site.ttl = "1h";
    const before = site.tokens;
    await eventually("a new token", () => site.tokens > before);
    await tab.send("B");
    await tab.expect("A", "B");
  });

  await t.test("waits out the limit on requests", async (t) => {
    const site = await visit(t, "fast");
    const tab = site.open();
    const burst = Array.from({ length: 32 }, (_, n) => `m${n}`);
    site.intercept = (response) => site.posts === 2 && response.writeHead(429).end();
    await Promise.all(burst.map((text) => tab.send(text)));
    await tab.expect(...burst);
  });

  await t.test("sets a refused message aside, with the reason, until it is discarded", async (t) => {
    const site = await visit(t, "refused");
    const tab = site.open();
    await tab.send("x".repeat(70_000));
    await tab.send("next");
    await tab.until("the next message", () => messages(tab).length === 1);
    tab.close();
    const reloaded = site.open();
    const refused = await reloaded.until("the refusal", ({ outbox }) => outbox[0]);
    assert.match(refused.refusal, /70000 bytes/);
    await reloaded.discard(refused);
    await reloaded.expect("next");
    assert.equal(site.posts, 2);
  });

  await t.test("does not send what turngate may have forgotten the id of", async (t) => {
    const site = await visit(t, "stale");
    site.down = true;
    const tab = site.open();
    await tab.send("yesterday's");
    const tomorrow = Date.now() + 24 * 3_600_000;
    t.mock.method(Date, "now", () => tomorrow + performance.now());
    await tab.until("the refusal", ({ outbox }) => outbox[0]?.refusal);
  });

  await t.test("brings nothing back after an erase, also if an answer was lost", async (t) => {
    const site = await visit(t, "erased");
    site.intercept = (response, forward) => {
      forward(() => tab.until("the message", () => messages(tab).length).then(() => response.destroy()));
      return true;
    };
    const tab = site.open();
    await tab.send("secret");
    await tab.expect("secret");
    await turngate.client.erase("erased");
    await tab.until("an empty page", ({ lines, outbox }) => lines.length + outbox.length === 0);
    site.intercept = () => false;
    await tab.send("new");
    await tab.expect("new");
    assert.equal(site.posts, 2);
  });

  await t.test("sends one tap for a reply, from any tab", async (t) => {
    const site = await visit(t, "taps");
    const [first, second] = [site.open(), site.open()];
    const buttons = [
      { id: "yes", title: "Yes" },
      { id: "no", title: "No" },
    ];
    await turngate.client.say("taps", { role: "assistant", text: "Book it?", buttons });
    const reply = await first.until("the question", ({ lines }) => lines[0]);
    await Promise.all([first.tap(reply, buttons[0]), first.tap(reply, buttons[0])]);
    await second.tap(reply, buttons[1]);
    await second.send("done");
    await second.expect("Yes", "done");
    assert.ok(second.view.lines[0].tapped);
  });

  await t.test("tells of a pause until it is resumed or runs out", async (t) => {
    const tab = (await visit(t, "paused")).open();
    await turngate.client.pause("paused");
    assert.deepEqual(await tab.until("the pause", ({ pause }) => pause), {});
    await turngate.client.resume("paused");
    await tab.until("the resume", ({ pause }) => !pause);
    await turngate.client.pause("paused", "1h");
    const until = await tab.until("the timed pause", ({ pause }) => pause?.until);
    const origin = until - 200 - performance.now();
    t.mock.method(Date, "now", () => origin + performance.now());
    await turngate.client.say("paused", { role: "staff", text: "Sam here." });
    await tab.until("its end", ({ pause }) => !pause);
  });
});
