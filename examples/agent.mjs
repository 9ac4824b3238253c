// An agent that books a table, and claims the turn before it does.
//
//   node examples/agent.mjs
//   TURNGATE_MODEL_KIND=http TURNGATE_MODEL_URL=http://127.0.0.1:9000 turngate serve

import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const { TURNGATE_URL = "http://127.0.0.1:8080", TURNGATE_TOKEN = "", THINK_SECONDS = 2, PORT = 9000 } = process.env;

async function claim(turn) {
  const headers = { authorization: `Bearer ${TURNGATE_TOKEN}` };
  const response = await fetch(`${TURNGATE_URL}/v1/drafts/${turn.draft}/claim`, { method: "POST", headers });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail); // A 409 means stale. Without a yes, do nothing.
}

createServer(async (request, response) => {
  // turngate closes the connection when the draft is superseded.
  const superseded = new AbortController();
  response.on("close", () => superseded.abort());
  try {
    const turn = await json(request);
    console.log("thinking");
    await sleep(THINK_SECONDS * 1000, null, { signal: superseded.signal }); // This stands in for a model.
    await claim(turn);
    console.log("booked", JSON.stringify(turn.text)); // The side effect.
    response.end(JSON.stringify({ text: `Booked: ${turn.pending.at(-1).text}` }));
  } catch {
    console.log("stopped");
    response.destroy();
  }
}).listen(PORT, "127.0.0.1", () => console.log("listening"));
