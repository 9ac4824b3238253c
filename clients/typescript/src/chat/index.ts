// A bridge between turngate and the adapters of the Chat SDK.
//
// A service's webhook is acknowledged only once turngate has stored its message. A reply that turngate repeats is not
// sent again: each send is noted in the state before it begins, and one whose end was never noted is reported as
// unknown. None of the services takes an idempotency key, so such a reply may or may not have arrived.
import { type Adapter, ConsoleLogger, type Logger, type StateAdapter } from "chat";
import type { Handler } from "../agent.js";
import { Client } from "../client.js";
import { SignatureError, verifyWebhook } from "../webhook.js";
import { Inbox } from "./inbox.js";
import { Intake } from "./intake.js";
import { Ledger } from "./ledger.js";
import { Outbox } from "./outbox.js";
import { Queues } from "./queues.js";
import { readTwilioForm } from "./twilio.js";
import { TypingSigns } from "./typing.js";

/** The largest body of a webhook. It is read before its signature can be checked. */
const BODY_BYTES = 4 << 20;

export interface BridgeOptions {
  /** The bot's name, by which people mention it. */
  userName: string;
  /** Each adapter takes its service's webhooks at a path that ends in its key. */
  adapters: Record<string, Adapter>;
  /** Where sends are noted. All copies of the bridge must share it. */
  state: StateAdapter;
  /** Those whose messages in a group are staff replies, each as its adapter's name and user id: `discord:8035`. */
  staff?: string[];
  /** The default is a client with the defaults. */
  client?: Client;
  /** The secret with which turngate signs replies. The default is `TURNGATE_WEBHOOK_SECRET`. */
  secret?: string;
  logger?: Logger;
}

/** Starts the adapters, and returns a handler for their webhooks, and for turngate's at a path that ends in `/turngate`. */
export async function bridge(options: BridgeOptions): Promise<Handler> {
  const { userName, adapters, state, staff = [], client = new Client() } = options;
  const { secret = process.env.TURNGATE_WEBHOOK_SECRET, logger = new ConsoleLogger("info", "turngate") } = options;
  if (!secret) throw new TypeError("Without a secret, anyone could send replies. Set TURNGATE_WEBHOOK_SECRET.");

  const ledger = new Ledger(state);
  const sends = new Queues();
  const signs = new TypingSigns(client, logger);
  const inbox = new Inbox({ client, ledger, sends, signs, logger, userName, staff });
  const outbox = new Outbox({ adapters: Object.values(adapters), ledger, sends, signs, logger });
  const intake = new Intake({ userName, adapters, state, logger }, inbox);
  await intake.initialize();

  async function fromTurngate(request: Request, body: Buffer): Promise<Response> {
    try {
      return await outbox.deliver(verifyWebhook(body, request.headers, secret), request.signal);
    } catch (error) {
      if (error instanceof SignatureError) return new Response(error.message, { status: 401 });
      throw error;
    }
  }

  function fromService(adapter: Adapter, request: Request, body: Buffer): Promise<Response> {
    const { url, method, headers } = request;
    const unread = new Request(url, { method, headers, body: request.body && new Uint8Array(body) });
    return intake.acknowledge(async (waitUntil) => {
      const response = await adapter.handleWebhook(unread, { waitUntil });
      if (adapter.name === "twilio" && response.ok) waitUntil(readTwilioForm(adapter, body, inbox));
      return response;
    });
  }

  return async (request) => {
    const route = new URL(request.url).pathname.split("/").at(-1) ?? "";
    if (route !== "turngate" && !Object.hasOwn(adapters, route)) {
      return new Response("The path ends in neither /turngate nor an adapter's key.", { status: 404 });
    }
    try {
      const body = await bodyOf(request);
      if (!body) return new Response("The body is over 4 MiB.", { status: 413 });
      return await (route === "turngate" ? fromTurngate(request, body) : fromService(adapters[route], request, body));
    } catch (error) {
      logger.error(`A webhook to /${route} has failed.`, error);
      return new Response("Try again.", { status: 503 });
    }
  };
}

/** Reads a request's body, or returns undefined if it is too large. */
async function bodyOf(request: Request): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.body ?? []) {
    size += chunk.length;
    if (size <= BODY_BYTES) chunks.push(chunk);
  }
  return size <= BODY_BYTES ? Buffer.concat(chunks) : undefined;
}
