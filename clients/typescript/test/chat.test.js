import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { createRedisState } from "@chat-adapter/state-redis";
import { ConsoleLogger, Message, parseMarkdown } from "chat";
import { Client, listener } from "turngate";
import { bridge } from "turngate/chat";
import { startBot, startRedis } from "./chat-rig.js";
import { eventually, freePort, Hold, secret, serve, start, token } from "./rig.js";
import { Discord, Twilio } from "./services.js";

test("the bridge, with the adapters for Discord and Twilio", async (t) => {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const [discord, twilio] = [new Discord(), new Twilio()];

  // turngate's posts pass through here, so that a test can see one being repeated.
  const posts = [];
  const relay = async (request) => {
    const { headers, signal } = request;
    const body = await request.text();
    posts.push(JSON.parse(body));
    return fetch(`${url}/turngate`, { method: "POST", headers, body, signal });
  };
  const bot = await startBot(t, { WEBHOOK_URL: await serve(t, listener(relay)), DELIVERY_TIMEOUT: "1s" });
  const { client } = bot;
  const env = {
    PORT: port,
    REDIS_URL: await startRedis(t),
    TURNGATE_URL: bot.url,
    TURNGATE_TOKEN: token,
    TURNGATE_WEBHOOK_SECRET: secret,
    ...(await discord.start(t, url)),
    ...(await twilio.start(t, url)),
  };
  const restart = await start(t, [process.execPath, "dist/chat-bridge.js"], env, (out) => out.includes("listening"));

  async function acknowledged(post) {
    assert.equal((await post).status, 200);
  }
  const write = (service, ...message) => acknowledged(service.compose(...message)());
  const say = (service, chat, fields) => client.say(service.conversation(chat), { role: "assistant", ...fields });

  /** Returns all that reaches a chat. A turn waits for the delivery before it, so nothing follows one more reply. */
  async function everything(service, chat) {
    await write(service, chat, "the end");
    await service.message(chat, /the end/);
    assert.equal(service.texts(chat).at(-1), "Re: the end");
    return service.texts(chat).slice(0, -1);
  }

  for (const service of [discord, twilio]) {
    await t.test(`${service.name}: a burst gets one reply`, async () => {
      const chat = service.newChat();
      await Promise.all([write(service, chat, "well,"), write(service, chat, "well,"), write(service, chat, "well,")]);
      await write(service, chat, "hello");
      await service.message(chat, /hello/);
      assert.deepEqual(await everything(service, chat), ["Re: well, well, well, hello"]);
    });

    await t.test(`${service.name}: a repeated webhook gets one reply`, async () => {
      const chat = service.newChat();
      const post = service.compose(chat, "hello");
      await Promise.all([acknowledged(post()), acknowledged(post())]);
      await service.message(chat, /hello/);
      await acknowledged(post());
      assert.deepEqual(await everything(service, chat), ["Re: hello"]);
    });

    await t.test(`${service.name}: a send that outlasts turngate's timeout arrives once, and is known to`, async () => {
      const chat = service.newChat();
      const conversation = service.conversation(chat);
      const attempts = () => posts.filter((post) => post.part && post.conversation === conversation).length;
      service.delayNext(chat, async () => void (await eventually("a repeat", () => attempts() > 1)));
      await write(service, chat, "hello");
      await service.message(chat, /hello/);
      assert.deepEqual(await everything(service, chat), ["Re: hello"]);
      assert.equal(bot.lastTurn(conversation).history.at(-1).text, "Re: hello");
    });
  }

  await t.test("a bridge that is killed during its sends repeats none, and loses no message", async () => {
    const hold = new Hold();
    const chats = [discord, twilio].map((service) => ({ service, chat: service.newChat(), other: service.newChat() }));
    for (const { service, chat, other } of chats) {
      service.delayNext(chat, () => hold.wait());
      await write(service, chat, "hello");
      await service.message(chat, /hello/);
      await write(service, other, "well,");
    }
    await restart();
    hold.release();
    for (const { service, chat, other } of chats) {
      assert.match((await bot.failure(service.conversation(chat))).error, /does not know/);
      assert.deepEqual(await everything(service, chat), ["Re: hello"]);
      await write(service, other, "hello");
      await service.message(other, /hello/);
      assert.deepEqual(await everything(service, other), ["Re: well, hello"]);
    }
  });

  await t.test("a send whose result is unknown is sent again only by an operator", async () => {
    const chat = twilio.newChat();
    const conversation = twilio.conversation(chat);
    twilio.delayNext(chat, () => new Response("Gateway Timeout", { status: 504 }));
    await write(twilio, chat, "hello");
    const { seq, error } = await bot.failure(conversation);
    assert.match(error, /does not know/);
    assert.deepEqual(twilio.texts(chat), ["Re: hello"]);
    const retry = `${bot.url}/v1/conversations/${encodeURIComponent(conversation)}/failures/${seq}/retry`;
    assert.ok((await fetch(retry, { method: "POST", headers: { authorization: `Bearer ${token}` } })).ok);
    await eventually("the copy", () => twilio.texts(chat).length === 2);
  });

  await t.test("a rate limit is waited for, and a refusal or a later report is a failure", async () => {
    const [limited, blocked, bounced] = [discord.newChat(), twilio.newChat(), twilio.newChat()];
    let sends = 0;
    const limit = { message: "You are being rate limited.", retry_after: 0.95, global: false };
    discord.refuse(limited, 429, limit, () => ++sends === 1);
    twilio.refuse(blocked, 400, { code: 21610, message: "Attempt to send to unsubscribed recipient", status: 400 });
    const began = Date.now();
    await Promise.all([write(discord, limited, "hi"), write(twilio, blocked, "hi"), write(twilio, bounced, "hi")]);

    assert.match((await bot.failure(twilio.conversation(blocked))).error, /410/);
    await acknowledged(twilio.report(await twilio.message(bounced, /hi/), "undelivered", { ErrorCode: "30005" }));
    assert.match((await bot.failure(twilio.conversation(bounced))).error, /undelivered.*30005/);
    assert.ok((await discord.message(limited, /hi/)).at >= began + 950);
  });

  await t.test("a long reply arrives whole, even if the adapter makes it longer", async () => {
    const words = Array.from({ length: 600 }, (_, n) => `w${n}é😀`);
    const table = [
      "| a | b |",
      "|-|-|",
      `| ${"x".repeat(300)} | y |`,
      ...words.slice(0, 30).map((w) => `| ${w} | y |`),
    ];
    for (const [service, text, count] of [
      [discord, words.join(" "), 600],
      [twilio, `**Bold** ${words.join(" ")}`, 600],
      [discord, table.join("\n"), 30],
    ]) {
      const chat = service.newChat();
      await say(service, chat, { text });
      const whole = (await everything(service, chat)).join(" ");
      assert.deepEqual(whole.match(/w\d+é😀/g), words.slice(0, count));
      assert.doesNotMatch(whole, /\*/);
    }
  });

  await t.test("a reply mentions nobody, and keeps its addresses and code", async () => {
    const chat = discord.newChat();
    const kept = ["ann@example.com", "https://example.com/@51.5,7", "`@cache`", "**bold**"];
    const mentions = ["@everyone", "a@here", "<@100>", "<@&7>", "@100", "&#64;100", "\\@here", "@{{emoji:here}}"];
    const composed = ["\\` `@100`", "<b>@100</b>", "https://example.com/@everyone", "`https://a`@100", "_@100"];
    const links = ["![map](https://example.com/map.png)", "[menu][1]", "[1]: https://example.com/menu"];
    await say(discord, chat, { text: [...kept, ...links, ...mentions, ...composed].join("\n\n") });
    const [text] = await everything(discord, chat);
    assert.doesNotMatch(text, /@everyone|@here|<@[!&]?\w/);
    assert.match(text, /^ann@example.com\n.*\/map\.png.*\/menu/s);
    for (const words of kept) assert.ok(text.includes(words), `${words} is not in ${text}`);
  });

  await t.test("files and buttons are sent, or else go as text, and a tap comes back", async () => {
    const attachments = [
      { type: "text/plain", name: "bill.txt", data: btoa("12 euros") },
      { type: "image/png", name: "map.png", url: "https://example.com/map.png" },
    ];
    const buttons = [{ id: "pay", title: "Pay now" }];
    const [chat, phone] = [discord.newChat(), twilio.newChat()];
    await say(discord, chat, { text: "Here.", attachments, buttons });
    await say(twilio, phone, { text: "Here.", attachments, buttons });
    const link = "https://example.com/map.png";
    assert.deepEqual(await everything(twilio, phone), [
      "Here.",
      "[a file could not be sent: bill.txt]",
      link,
      "• Pay now",
    ]);
    assert.equal(twilio.messages(phone)[2].media, link);

    const card = await discord.message(chat, /Pay now/);
    assert.equal(await discord.messages(chat)[1].file.text(), "12 euros");
    const tap = discord.composeTap(card, card.buttons[0]);
    await acknowledged(tap());
    await discord.message(chat, /Re: Pay now/);
    assert.equal(bot.lastTurn(discord.conversation(chat)).pending[0].button, "pay");
    await acknowledged(tap());
    assert.deepEqual(await everything(discord, chat), [
      "Here.",
      "bill.txt",
      `map.png: ${link}`,
      "• Pay now",
      "Re: Pay now",
    ]);

    const refusing = discord.newChat();
    discord.refuse(refusing, 413, { code: 40005, message: "Request entity too large" }, ({ file }) => file);
    await say(discord, refusing, { text: "", attachments: attachments.slice(0, 1) });
    assert.deepEqual(await everything(discord, refusing), ["[a file could not be sent: bill.txt]"]);
  });

  await t.test("a large voice note without words is stored as data", async () => {
    const chat = twilio.newChat();
    const conversation = twilio.conversation(chat);
    const audio = Buffer.alloc(2 << 20, "OggS");
    await write(twilio, chat, "", new Blob([audio], { type: "audio/ogg" }));
    await twilio.message(chat, /Re:/);
    const [{ type, id }] = bot.lastTurn(conversation).pending[0].attachments;
    const path = `/v1/conversations/${encodeURIComponent(conversation)}/files/${encodeURIComponent(id)}`;
    const file = await fetch(bot.url + path, { headers: { authorization: `Bearer ${token}` } });
    assert.equal(type, "audio/ogg");
    assert.ok(audio.equals(Buffer.from(await file.arrayBuffer())));
  });

  await t.test("messages are read in the order in which they were written, under a typing sign", async () => {
    const chat = discord.newChat();
    const at = (secondsAgo) => ({ timestamp: new Date(Date.now() - secondsAgo * 1000).toISOString() });
    await write(discord, chat, "second,", at(10));
    await write(discord, chat, "first,", at(20));
    // A live event can be lost, and each message brings another. They are far enough apart for the window to close.
    await eventually("the typing sign", async () => {
      await write(discord, chat, "and,");
      await sleep(500);
      return discord.typing.has(chat);
    });
    await write(discord, chat, "last");
    await discord.message(chat, /^Re: first, second, (and, )*last$/);
  });

  await t.test("in a group it answers who addresses it, hears the others, and gives way to staff", async () => {
    const { chat, conversation, fields } = discord.newThread();
    const from = (id, username, more) => ({ ...fields, author: { id, username, ...more } });
    const mention = { mentions: [{ id: "42" }] };
    await write(discord, chat, "I am hungry", from("200", "bo"));
    await write(discord, chat, "my own words", { ...from("42", "waiter", { bot: true }), ...mention });
    await write(discord, chat, "a table,", { ...fields, ...mention });
    await write(discord, chat, "for two", fields);
    await discord.message(chat, /^Re: a table, for two$/);
    const { history, pending } = bot.lastTurn(conversation);
    const lines = [...history, ...pending].map(({ author, text }) => `${author}: ${text}`);
    assert.deepEqual(lines, ["bo: I am hungry", "ann: a table,", "ann: for two"]);

    await write(discord, chat, "beep", { ...from("300", "robot", { bot: true }), ...mention });
    await discord.message(chat, /beep/);
    assert.equal(bot.lastTurn(conversation).pending[0].metadata.bot, true);

    await write(discord, chat, "Sam here", from("900", "sam"));
    await write(discord, chat, "thanks", { ...fields, ...mention });
    await client.resume(conversation);
    await write(discord, chat, "back again", { ...fields, ...mention });
    await discord.message(chat, /back again/);
    assert.deepEqual(discord.texts(chat), ["Re: a table, for two", "Re: beep", "Re: back again"]);
  });

  await t.test("only a thumbs-up on an open question is an answer", async () => {
    const chat = discord.newChat();
    await write(discord, chat, "Booked.");
    await acknowledged(discord.react(await discord.message(chat, /Booked/), "👍"));
    await write(discord, chat, "For two?");
    const settled = await discord.message(chat, /two/);
    await write(discord, chat, "For four?");
    const open = await discord.message(chat, /four/);
    await acknowledged(discord.react(open, "🔥"));
    await acknowledged(discord.react(open, "👍", "REMOVE"));
    await acknowledged(discord.react(open, "👍🏽"));
    await discord.message(chat, /👍/);
    await acknowledged(discord.react(open, "👍🏽"));
    await acknowledged(discord.react(settled, "👍"));
    assert.deepEqual((await everything(discord, chat)).slice(3), ["Re: [replying to: Re: For four?] 👍"]);
  });

  await t.test("a thumbs-up that is taken back is deleted, and can be given again", async () => {
    const chat = discord.newChat();
    await write(discord, chat, "Book it?");
    const question = await discord.message(chat, /Book it/);
    await client.pause(discord.conversation(chat));
    await acknowledged(discord.react(question, "👍"));
    await acknowledged(discord.react(question, "👍", "REMOVE"));
    await client.resume(discord.conversation(chat));
    await acknowledged(discord.react(question, "👍"));
    await discord.message(chat, /👍/);
    const { history, pending } = bot.lastTurn(discord.conversation(chat));
    assert.equal([...history, ...pending].filter(({ text }) => text.includes("👍")).length, 1);
  });

  await t.test("a thumbs-up on one part of a long reply quotes that part's question", async () => {
    const chat = discord.newChat();
    const filler = "Some words. ".repeat(130);
    await say(discord, chat, { text: `${filler}A table for **two**?\n\n${filler}Or a room?` });
    await discord.message(chat, /a room/);
    await acknowledged(discord.react(await discord.message(chat, /two/), "👍"));
    await discord.message(chat, /two\*\*\?\] 👍/);
  });

  await t.test("the state has no words and no addresses, and an erased question takes no thumbs-up", async () => {
    const chat = discord.newChat();
    await write(discord, chat, "Is it Ann Lee?");
    const question = await discord.message(chat, /Ann Lee/);
    await client.erase(discord.conversation(chat));
    await acknowledged(discord.react(question, "👍"));
    assert.deepEqual(await everything(discord, chat), ["Re: Is it Ann Lee?"]);

    const dump = "local all = redis.call('keys', '*turngate:*') return {all, redis.call('mget', unpack(all))}";
    const { stdout } = await promisify(execFile)("redis-cli", ["-u", env.REDIS_URL, "eval", dump, "0"]);
    assert.match(stdout, /turngate:posted/);
    assert.doesNotMatch(stdout, /Ann Lee|Pay now|discord:|twilio:|\+1\d{6}/);
  });

  await t.test("a bridge that loses its state during a send does not repeat that", async () => {
    const hold = new Hold();
    const chat = twilio.newChat();
    twilio.delayNext(chat, () => hold.wait());
    await write(twilio, chat, "hello");
    await twilio.message(chat, /hello/);
    await promisify(execFile)("redis-cli", ["-u", env.REDIS_URL, "flushall"]);
    await restart();
    hold.release();
    assert.match((await bot.failure(twilio.conversation(chat))).error, /does not know/);
    assert.deepEqual(await everything(twilio, chat), ["Re: hello"]);
  });

  await t.test("a webhook without its signature is refused", async () => {
    const chat = twilio.newChat();
    assert.equal((await twilio.compose(chat, "forged")("another-token")).status, 401);
    const body = JSON.stringify({ id: "r", conversation: twilio.conversation(chat), text: "forged", part: 1 });
    assert.equal((await fetch(`${url}/turngate`, { method: "POST", body })).status, 401);
    assert.equal((await fetch(`${url}/twilio`, { method: "POST", body: Buffer.alloc(5 << 20) })).status, 413);
    assert.equal((await fetch(`${url}/constructor`)).status, 404);
    assert.deepEqual(await everything(twilio, chat), []);
  });
});

/**
 * An adapter that does what others do and those two do not. Like Slack's, it reports edits and deletes, and drops an
 * event that it has seen. Like that of Teams, it waits for the task that handles a message.
 */
class EditingAdapter {
  name = "notes";
  sent = [];
  isDM = () => true;
  startTyping = async () => {};

  async initialize(chat) {
    this.chat = chat;
  }

  async handleWebhook(request) {
    const { event, kind, threadId, id, text, edited } = await request.json();
    if (!(await this.chat.getState().setIfNotExists(`notes:${event}`, true, 60_000))) return new Response();
    const author = { userId: "ann", isBot: false, isMe: false };
    const content = { text, formatted: parseMarkdown(text ?? ""), attachments: [] };
    const message = new Message({
      id,
      threadId,
      author,
      metadata: { dateSent: new Date(), editedAt: edited && new Date(edited) },
      ...content,
    });
    if (kind === "edit") this.chat.processMessageUpdated({ adapter: this, threadId, message });
    else if (kind === "delete") this.chat.processMessageDeleted({ adapter: this, threadId, messageId: id });
    else await new Promise((waitUntil) => this.chat.processMessage(this, threadId, async () => message, { waitUntil }));
    return new Response();
  }

  async postMessage(threadId, { raw }) {
    return { id: String(this.sent.push({ threadId, raw })) };
  }
}

test("the bridge, with an adapter of the test's own", async (t) => {
  await assert.rejects(bridge({ secret: "" }), /TURNGATE_WEBHOOK_SECRET/);
  t.after(() => state.disconnect()); // This comes first, so that it runs while Redis does.
  const state = createRedisState({ url: await startRedis(t), logger: new ConsoleLogger("silent") });
  let handler;
  const url = await serve(
    t,
    listener((request) => handler(request)),
  );
  const bot = await startBot(t, { WEBHOOK_URL: `${url}/turngate`, RESEND_UNKNOWN: "true" });

  let intercept;
  const relay = async (request) => {
    const { url, method, headers, signal } = request;
    const body = method === "POST" ? await request.text() : undefined;
    const intercepted = body && (await intercept?.());
    return intercepted || fetch(bot.url + new URL(url).pathname, { method, headers, body, signal });
  };
  const client = new Client({ url: await serve(t, listener(relay)), token });
  const notes = new EditingAdapter();
  const logger = new ConsoleLogger("silent");
  handler = await bridge({ userName: "waiter", adapters: { notes }, state, client, secret, logger });

  let events = 0;
  async function post(threadId, fields) {
    const body = JSON.stringify({ event: ++events, threadId, ...fields });
    return (await fetch(`${url}/notes`, { method: "POST", body })).status;
  }
  const replyIn = async (thread) =>
    (await eventually("a reply", () => notes.sent.find((m) => m.threadId === thread))).raw;

  await t.test("a message that turngate has not stored is not acknowledged, and its repeat counts", async () => {
    const message = { event: "once", id: "1", text: "hello" };
    intercept = () => new Response("Unauthorized", { status: 401 });
    assert.equal(await post("notes:a", message), 503);
    intercept = undefined;
    assert.equal(await post("notes:a", message), 200);
    assert.equal(await replyIn("notes:a"), "Re: hello");
    assert.equal(await state.get("notes:once"), true);
  });

  await t.test("a message outlasts an outage of turngate", async () => {
    let failures = 0;
    intercept = () => ++failures <= 5 && new Response("Unavailable", { status: 503 });
    const status = await post("notes:b", { id: "1", text: "hello" });
    assert.ok(status === 503 || failures > 5);
    assert.equal(await replyIn("notes:b"), "Re: hello");
  });

  await t.test("with RESEND_UNKNOWN, a send whose result is unknown is made again", async (t) => {
    const sends = t.mock.method(notes, "postMessage").mock;
    sends.mockImplementationOnce(() => Promise.reject(new Error("socket hang up")));
    assert.equal(await post("notes:c", { id: "1", text: "hello" }), 200);
    assert.equal(await replyIn("notes:c"), "Re: hello");
    assert.equal(sends.callCount(), 2);
  });

  await t.test("edits and deletes count in any order, in a thread with a very long id", async () => {
    const thread = `notes:${"long".repeat(100)}`;
    for (const event of [
      { id: "1", text: "for two," },
      { id: "2", text: "oops," },
      { kind: "edit", id: "1", text: "for four,", edited: Date.now() },
      { kind: "edit", id: "1", text: "for three,", edited: Date.now() - 1000 },
      { kind: "delete", id: "2" },
      { kind: "delete", id: "late" },
      { id: "late", text: "never mind," },
      { kind: "edit", id: "3", text: "at nine," },
      { id: "3", text: "at eight," },
      { id: "4", text: "please" },
    ]) {
      assert.equal(await post(thread, event), 200);
    }
    assert.equal(await replyIn(thread), "Re: for four, at nine, please");
  });
});
