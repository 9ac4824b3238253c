// An agent that books a table, and claims the turn before it does.
//
//   (cd clients/typescript && npm ci && npm run build) && (cd examples && npm ci)
//   export TURNGATE_MODEL_API_KEY=a-secret   # for both of these
//   node examples/agent.mjs
//   TURNGATE_MODEL_KIND=http TURNGATE_MODEL_URL=http://127.0.0.1:9000 turngate serve

import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, irreversible, listener } from "turngate";

const { THINK_SECONDS = 2, PORT = 9000 } = process.env;

const book = irreversible("book", (wish) => console.log("booked", JSON.stringify(wish)));

async function respond(turn) {
  console.log("thinking");
  turn.signal.addEventListener("abort", () => console.log("stopped"));
  await sleep(THINK_SECONDS * 1000, null, { signal: turn.signal }); // This stands in for a model.
  await book(turn.text);
  return `Booked: ${turn.pending.at(-1).text}`;
}

createServer(listener(agent(respond))).listen(PORT, "127.0.0.1", () => console.log("listening"));
