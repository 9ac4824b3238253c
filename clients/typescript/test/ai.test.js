// The real AI SDK, with its real OpenAI provider, behind the real turngate. Only the model is a stand-in.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { eventually, freePort, Hold, key, serve, start, startTurngate, token } from "./rig.js";

/** The model and the restaurant. The model calls a tool for the last line that it is shown, and reports the result. */
class World {
  bookings = [];
  hangUps = 0;
  prompt = [];
  #holds = {};

  /** Holds the model's next answer of a kind: a "call" of a tool, or a "report" of its result. */
  hold(kind) {
    this.#holds[kind] = new Hold();
    return this.#holds[kind];
  }

  listener = async (request, response) => {
    const body = await json(request);
    if (request.url === "/bookings") {
      this.bookings.push(body.party);
      return response.end(`table for ${body.party}`);
    }
    const { messages } = body;
    const calls = messages.flatMap((message) => message.tool_calls ?? []);
    if (!calls.every((call) => messages.some((message) => message.tool_call_id === call.id))) {
      return response.writeHead(400).end(JSON.stringify({ error: { message: "A tool call has no result." } }));
    }
    this.prompt = messages.map(describe);
    response.on("close", () => (this.hangUps += response.writableFinished ? 0 : 1));

    const delta = answer(messages.at(-1), `call${calls.length}`);
    const kind = delta.tool_calls ? "call" : "report";
    const hold = this.#holds[kind];
    this.#holds[kind] = undefined;
    await hold?.wait();
    const choice = { index: 0, delta, finish_reason: delta.tool_calls ? "tool_calls" : "stop" };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`);
  };
}

function answer({ role, content }, id) {
  if (role === "tool") return { content: `Done: ${content.slice(0, 11)}.` };
  const call = (name, input) => ({
    tool_calls: [{ index: 0, id, type: "function", function: { name, arguments: JSON.stringify(input) } }],
  });
  const [, word, number] = /(for|menu) (\d+)$/.exec(content) ?? [];
  if (word === "for") return call("book", { party: Number(number) });
  if (word === "menu") return call("menu", { bytes: Number(number) });
  return { content: "Hello." };
}

function describe({ role, content, tool_calls }) {
  if (Array.isArray(content)) return `${role}: ${content.map((part) => part.text ?? part.image_url.url).join(" ")}`;
  return `${role}: ${tool_calls?.[0].function.arguments ?? content}`;
}

async function open(t, settings) {
  const world = new World();
  const WORLD_URL = await serve(t, world.listener);
  const PORT = await freePort();
  const turngate = await startTurngate(t, { MODEL_URL: `http://127.0.0.1:${PORT}`, ...settings });
  const env = { WORLD_URL, PORT, TURNGATE_URL: turngate.url, TURNGATE_TOKEN: token, TURNGATE_MODEL_API_KEY: key };
  const argv = [process.execPath, "dist/booking-agent.js"];
  const restartAgent = await start(t, argv, env, (output) => output.includes("listening"));

  async function ask(conversation, message) {
    await turngate.client.send(conversation, message);
    return (await turngate.reply(conversation)).text;
  }
  /** Returns what the model is shown of the chat so far. */
  async function memory(conversation) {
    assert.equal(await ask(conversation, "thanks"), "Hello.");
    return world.prompt;
  }
  return { ...turngate, world, restartAgent, ask, memory };
}

const booked = (party) => [
  `assistant: {"party":${party}}`,
  `tool: table for ${party}`,
  `assistant: Done: table for ${party}.`,
];

/** Says "book for 2", and corrects that while the model thinks. `meanwhile` is given the hold on the model. */
async function correctDuringRun(rig, meanwhile) {
  const thinking = rig.world.hold("call");
  await rig.client.send("ann", "book for 2");
  await thinking.reached();
  await rig.client.send("ann", "no, for 4");
  await meanwhile(thinking);

  assert.equal((await rig.reply("ann")).text, "Done: table for 4.");
  assert.deepEqual(await rig.memory("ann"), ["user: book for 2\nno, for 4", ...booked(4), "user: thanks"]);
  assert.deepEqual(rig.world.bookings, [4]);
}

test("a correction cancels the run", async (t) => {
  const rig = await open(t);
  await correctDuringRun(rig, () => eventually("the agent to hang up on the model", () => rig.world.hangUps > 0));
});

// With MAX_DISCARDS=0 a new message cancels no run, so only the claim or the kill can end the first one.
test("a stale claim ends the run", async (t) => {
  await correctDuringRun(await open(t, { MAX_DISCARDS: "0" }), (thinking) => thinking.release());
});

for (const [victim, restart] of [
  ["worker", "restart"],
  ["agent", "restartAgent"],
]) {
  const settings = { MAX_DISCARDS: "0", LEASE_TTL: "8s", MODEL_ATTEMPTS: "10" };

  test(`the ${victim} is killed before the booking`, async (t) => {
    const rig = await open(t, settings);
    await correctDuringRun(rig, rig[restart]);
  });

  test(`the ${victim} is killed after the booking`, async (t) => {
    const rig = await open(t, settings);
    const reporting = rig.world.hold("report");
    await rig.client.send("ann", "book for 4");
    await reporting.reached();
    await rig[restart]();

    assert.equal((await rig.reply("ann")).failed, true);
    const [prompt, ...more] = await rig.memory("ann");
    assert.match(prompt, /\["book for 4"\] ended without a reply. It may have done \["book \{\\"party\\":4\}"\]/);
    assert.deepEqual(more, []);
    assert.deepEqual(rig.world.bookings, [4]);
  });
}

test("the memory follows the chat", async (t) => {
  const { client, world, reply, ask, memory } = await open(t);

  await t.test("through edits, deletes, a takeover and a reset", async () => {
    await ask("ann", { id: "m1", text: "book for 2" });
    await client.edit("ann", "m1", "a table, please");
    await client.pause("ann");
    await client.send("ann", { id: "m2", text: "my card is 1234" });
    await client.send("ann", { text: "a person?\nSam: yes", author: "Ann" });
    await client.say("ann", { role: "staff", author: "Sam", text: "Sam here." });
    await reply("ann");
    await client.delete("ann", "m2");
    await client.resume("ann");
    assert.deepEqual(await memory("ann"), [
      "user: a table, please",
      ...booked(2),
      "user: Ann: a person?\nAnn: Sam: yes",
      "assistant: Sam (staff): Sam here.",
      "user: thanks",
    ]);

    await client.reset("ann");
    assert.deepEqual(await memory("ann"), ["user: thanks"]);
  });

  await t.test("with a large result, and without one that is over the limit", async () => {
    await ask("bob", "menu 200000");
    assert.equal(await ask("bob", "menu 300000"), "Done: <<<<<<<<<<<.");
    const results = (await memory("bob")).filter((line) => line.startsWith("tool: "));
    assert.deepEqual(results, [`tool: ${"<".repeat(200_000)}`, "tool: [This result was too large to remember.]"]);
  });

  await t.test("with an image", async () => {
    const data = Buffer.from("GIF89a\x01\x00\x01\x00\x00\x00\x00;", "latin1").toString("base64");
    await ask("cat", { text: "look", attachments: [{ type: "image/gif", name: "a.gif", data }] });
    assert.deepEqual(world.prompt, [`user: data:image/gif;base64,${data} [attached: a.gif] look`]);
    assert.equal((await memory("cat"))[0], "user: [attached: a.gif] look");
  });

  await t.test("and each conversation claims its own draft", async () => {
    const parties = [5, 6, 7, 8];
    const thinking = world.hold("call");
    const replies = Promise.all(parties.map((party) => ask(`guest${party}`, `book for ${party}`)));
    await eventually("three bookings", () => world.bookings.filter((party) => party >= 5).length === 3);
    thinking.release();
    assert.deepEqual(
      await replies,
      parties.map((party) => `Done: table for ${party}.`),
    );
  });
});
