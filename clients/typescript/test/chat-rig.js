// What the bridge's tests run beside it.
import { once } from "node:events";
import { agent, listener } from "turngate";
import { eventually, freePort, key, serve, start, startTurngate, token } from "./rig.js";

export async function startRedis(t) {
  const port = await freePort();
  const command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""];
  await start(t, command, { PATH: process.env.PATH }, (output) => output.includes("Ready to accept"));
  return `redis://127.0.0.1:${port}`;
}

/** Starts turngate with an agent that echoes. A draft never ends while its last message ends in a comma. */
export async function startBot(t, settings) {
  const turns = [];
  async function echo(turn) {
    turns.push(turn);
    if (turn.pending.at(-1).text.endsWith(",") && !turn.signal.aborted) await once(turn.signal, "abort");
    return `Re: ${turn.pending.map(({ text }) => text).join(" ")}`;
  }
  const MODEL_URL = await serve(t, listener(agent(echo, { token: key })));
  const turngate = await startTurngate(t, { MODEL_URL, MAX_DISCARDS: "-1", OWN_CHANNEL: "true", ...settings });
  const get = (path) => fetch(`${turngate.url}/v1/${path}`, { headers: { authorization: `Bearer ${token}` } });
  return {
    ...turngate,
    lastTurn: (conversation) => turns.findLast((turn) => turn.conversation === conversation),
    failure: (conversation) =>
      eventually(`a failure in ${conversation}`, async () => {
        const { failures } = await (await get("failures")).json();
        return failures.find((failure) => failure.conversation === conversation);
      }),
  };
}
