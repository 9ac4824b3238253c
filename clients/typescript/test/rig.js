// Runs the real turngate for a test, with a receiver for its replies.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, verifyWebhook } from "turngate";

export const key = "the-key-of-the-agent";
export const token = "the-token-of-turngate";
export const secret = `whsec_${Buffer.alloc(32, "s").toString("base64")}`;

/** Waits until a function returns something, and returns that. */
export async function eventually(what, find) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(10)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error(`Timed out waiting for ${what}.`);
}

/** A place where code under test waits until the test lets it go on. */
export class Hold {
  #reached = false;
  #released = new Promise((resolve) => {
    this.release = resolve;
  });

  wait() {
    this.#reached = true;
    return this.#released;
  }

  reached() {
    return eventually("a hold", () => this.#reached);
  }
}

export async function serve(t, listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

// The Go tests take their ports from 12,000 upwards, and may be running beside these.
let nextPort = 10_100 + (process.pid % 38) * 50;

/** Finds a port for a process that may be restarted. It is below those that the system hands out, so it stays free. */
export async function freePort() {
  for (;;) {
    const port = nextPort++;
    const server = createServer().listen(port, "127.0.0.1");
    const isFree = await once(server, "listening").catch(() => false);
    await new Promise((resolve) => server.close(resolve));
    if (isFree) return port;
  }
}

/** Starts a program, and returns a function that kills it and starts it again. */
export async function start(t, [command, ...args], env, isReady) {
  let child;
  let exited;
  async function run() {
    let output = "";
    child = spawn(command, args, { env });
    exited = once(child, "exit");
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (output += data));
    await eventually(command, () => {
      if (child.exitCode !== null) throw new Error(`${command} has exited:\n${output}`);
      return isReady(output);
    });
  }
  async function kill() {
    child.kill("SIGKILL");
    await exited;
  }
  t.after(kill);
  await run();
  return () => kill().then(run);
}

export async function startTurngate(t, settings = {}) {
  const posts = [];
  const receiver = await serve(t, async (request, response) => {
    const body = await buffer(request).catch(() => null);
    if (body) posts.push({ body, headers: request.headers, reply: verifyWebhook(body, request.headers, secret) });
    response.end();
  });
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const data = await mkdtemp(join(tmpdir(), "turngate-"));
  const all = {
    HTTP_ADDR: address,
    NATS_ADDR: "",
    DATA_DIR: data,
    MAX_STORAGE_MB: "256",
    TOKEN: token,
    QUIET: "20ms",
    ECHO_DELAY: "0s",
    FAILURE_TEXT: "Sorry.",
    WEBHOOK_URL: receiver,
    WEBHOOK_SECRET: secret,
    ...(settings.MODEL_URL && { MODEL_KIND: "http", MODEL_API_KEY: key }),
    ...settings,
  };
  const env = Object.fromEntries(Object.entries(all).map(([name, value]) => [`TURNGATE_${name}`, value]));
  const isReady = async () => (await fetch(`${url}/readyz`).catch(() => null))?.ok;
  const restart = await start(t, [process.env.TURNGATE_BINARY, "serve"], env, isReady);
  t.after(() => rm(data, { recursive: true }));

  const seen = new Set();
  /** Returns the conversation's next reply. */
  async function reply(conversation) {
    const isNext = ({ reply }) => reply.conversation === conversation && !seen.has(reply.id);
    const post = await eventually(`a reply to ${conversation}`, () => posts.find(isNext));
    seen.add(post.reply.id);
    return post.reply;
  }
  return { url, client: new Client({ url, token }), posts, reply, restart };
}
