import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, Client, currentTurn, irreversible, listener, StaleError } from "turngate";
import { toAnswer } from "turngate/ai";
import { eventually, Hold, key, serve, startTurngate, token } from "./rig.js";

const request = (body, bearer = key) =>
  new Request("http://agent/", { method: "POST", headers: { authorization: `Bearer ${bearer}` }, body });

test("behind turngate", async (t) => {
  const scripts = {};
  let handler;
  const MODEL_URL = await serve(
    t,
    listener((request) => handler(request)),
  );
  const { url, client, reply } = await startTurngate(t, { MODEL_URL, MAX_DISCARDS: "0" });
  handler = agent((turn) => scripts[turn.conversation](turn), { token: key, client });

  await t.test("effects and buttons from a tool commit with the reply", async () => {
    scripts.ann = (turn) => {
      if (turn.state) return `A party of ${turn.state.party}, and ${turn.history[1].memory.cake}.`;
      currentTurn().effects.state = { party: 4 };
      currentTurn().buttons.push({ id: "cancel", title: "Cancel" });
      const commit = { writes: [{ op: "create", path: "tables/7", content: "ann" }] };
      return { text: "Booked.", memory: { cake: "no cake" }, effects: { commit } };
    };
    await client.send("ann", "a table");
    assert.deepEqual((await reply("ann")).buttons, [{ id: "cancel", title: "Cancel" }]);
    assert.equal((await client.get("tables/7")).content, "ann");
    await client.send("ann", "for how many?");
    assert.equal((await reply("ann")).text, "A party of 4, and no cake.");
  });

  await t.test("a preview shows before the answer, and a stop then cancels the run", async () => {
    let signal;
    scripts.bob = (turn) => {
      signal = turn.signal;
      turn.preview("One moment");
      return new Hold().wait();
    };
    const events = await fetch(`${url}/v1/conversations/bob/events`, { headers: { authorization: `Bearer ${token}` } });
    await client.send("bob", "hi");
    let shown = "";
    for await (const text of events.body.pipeThrough(new TextDecoderStream())) {
      shown += text;
      if (shown.includes("One moment")) break;
    }
    assert.equal(signal.aborted, false);
    await client.stop("bob");
    await eventually("the cancellation", () => signal.aborted);
  });

  await t.test("after one claim, a stale one lets the run say what it has done", async () => {
    const done = [];
    const refund = irreversible("refund", (order) => done.push(order.id));
    scripts.cat = async (turn) => {
      if (turn.text !== "refund both") return "";
      await refund({ id: 1, reason: "é".repeat(2000) }); // Its note is over the limit.
      await client.send("cat", "wait");
      const error = await refund({ id: 2 }).catch((error) => error);
      return `Refunded ${done}, and then ${error.name}.`;
    };
    await client.send("cat", "refund both");
    assert.equal((await reply("cat")).text, "Refunded 1, and then StaleError.");
  });

  await t.test("a stale first claim sends nothing, even if the agent catches its error", async () => {
    scripts.dan = async (turn) => {
      if (turn.pending.length > 1) return `Draft ${turn.discarded + 1}.`;
      await client.send("dan", "no");
      await assert.rejects(turn.claim(), StaleError);
      return "Booked.";
    };
    await client.send("dan", "book");
    assert.equal((await reply("dan")).text, "Draft 2.");
  });

  await t.test("a claim whose result is not known is an error, and never silence", async (t) => {
    t.mock.method(console, "error", () => {});
    const book = t.mock.fn();
    const respond = () => irreversible("book", book)().catch(() => "I could not book.");
    const response = await agent(respond, { token: key, client })(request(`{"draft": "a-worker-that-is-gone~1"}`));
    assert.equal(response.status, 500);
    assert.match((await response.json()).error, /answered 503/);
    assert.equal(book.mock.callCount(), 0);
  });
});

test("the handler runs nothing without the key, or without a turn", async (t) => {
  const respond = t.mock.fn();
  const handler = agent(respond, { token: key, client: new Client() });
  assert.equal((await handler(request(`{"draft": "d"}`, "wrong"))).status, 401);
  for (const body of ["", "null", "{}"]) assert.equal((await handler(request(body))).status, 400);
  assert.equal(respond.mock.callCount(), 0);
  assert.throws(() => agent(respond, { token: "" }), /TURNGATE_MODEL_API_KEY/);
});

test("an error after a preview ends the stream", async (t) => {
  t.mock.method(console, "error", () => {});
  const respond = (turn) => {
    turn.preview("Hel");
    throw new Error("broken");
  };
  const response = await agent(respond, { token: key })(request(`{"draft": "d"}`));
  assert.equal(await response.text(), `{"delta":"Hel"}\n{"error":"broken"}\n`);
});

test("the listener takes a body that a middleware has parsed", async (t) => {
  const mounted = listener(agent((turn) => turn.text, { token: key }));
  const url = await serve(t, async (incoming, outgoing) => {
    incoming.body = await new Response(incoming).json();
    mounted(incoming, outgoing);
  });
  const headers = { authorization: `Bearer ${key}` };
  const response = await fetch(url, { method: "POST", headers, body: `{"draft": "d", "text": "hi"}` });
  assert.equal((await response.json()).text, "hi");
});

test("an irreversible function does not run outside a turn", async () => {
  await assert.rejects(irreversible("book", assert.fail)(), /no turn here/);
  assert.throws(() => irreversible("book", async function* () {}), /generator/);
});

test("a run that was cut short is no answer", async () => {
  const call = { role: "assistant", content: [{ type: "tool-call", toolCallId: "1", toolName: "book" }] };
  const result = { role: "tool", content: [{ type: "tool-result", toolCallId: "1", output: {} }] };
  const run = (...messages) => ({
    steps: [{ text: "", finishReason: "tool-calls" }],
    totalUsage: {},
    response: { messages },
  });
  await assert.rejects(toAnswer(run(call)), /book has no result/);
  await assert.rejects(toAnswer(run(call, result)), /before the model had said anything/);
});
