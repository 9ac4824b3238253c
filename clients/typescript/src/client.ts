import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Ack, Document, Duration, LiveEvent, Message, Reply, Say } from "./protocol.js";

/** How often a request that is safe to repeat is sent, while its result is unknown. */
const SENDS = 5;
/** How often `update` computes a document before it gives up. */
const COMPUTATIONS = 10;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** An error that turngate has answered with. */
export class TurngateError extends Error {
  override readonly name = "TurngateError";

  constructor(
    readonly status: number,
    /** The RFC 9457 problem document. That of a refused write has the refusal's fields. */
    readonly problem: { detail?: string; [field: string]: unknown },
  ) {
    super(`turngate answered ${status}: ${problem.detail}`);
  }
}

export interface ClientOptions {
  /** Where turngate is. The default is `TURNGATE_URL`, or else `http://127.0.0.1:8080`. */
  url?: string;
  /** turngate's token. The default is `TURNGATE_TOKEN`. */
  token?: string;
}

export interface UpdateOptions {
  /** The writer's name in the audit trail. */
  agent?: string;
  /** Tries a three-way merge before computing again. */
  merge?: boolean;
}

export interface TakeOptions {
  /** Your name in listings. */
  agent?: string;
  /** How long the hold lasts unless it is renewed. The default is five minutes. */
  ttl?: Duration;
  /** How long to wait if no task is free. Keep it under the five minutes after which `fetch` gives up. */
  wait?: Duration;
}

/** A document that you hold. Reading `content` throws if `bytes` is not UTF-8. */
export interface Task extends Document {
  bytes: Uint8Array;
  /** What to send as the `reservation` of each write. */
  token: string;
  /** How often it has been taken, this time included. */
  takes: number;
}

/** A client of turngate's HTTP API. */
export class Client {
  readonly #url: string;
  readonly #token: string | undefined;

  constructor({ url = process.env.TURNGATE_URL, token = process.env.TURNGATE_TOKEN }: ClientOptions = {}) {
    this.#url = (url || "http://127.0.0.1:8080").replace(/\/$/, "");
    this.#token = token;
  }

  /** Stores a person's message. One without an id is given one, so that it is stored once however often it is sent. */
  send(conversation: string, message: string | Message): Promise<Ack> {
    const fields: Message = typeof message === "string" ? { text: message } : message;
    return this.#post("turns/send", { ...fields, conversation, id: fields.id || randomUUID() }, SENDS);
  }

  /** Sends words that no turn has asked for, such as a colleague's answer. */
  say(conversation: string, say: Say): Promise<Ack> {
    return this.#post("turns/say", { ...say, conversation, id: say.id || randomUUID() }, SENDS);
  }

  /** Replaces a message's text. With the time at which the edit was `written`, it never undoes a newer one. */
  async edit(conversation: string, id: string, text: string, written?: string): Promise<void> {
    await this.#post("turns/edit", { conversation, id, text, written });
  }

  /** Removes a message. */
  async delete(conversation: string, id: string): Promise<void> {
    await this.#post("turns/delete", { conversation, id });
  }

  /** Keeps the window open, because the person is still writing. */
  async typing(conversation: string): Promise<void> {
    await this.#post("turns/typing", { conversation });
  }

  /** Ends the pending messages without a reply. */
  async stop(conversation: string): Promise<void> {
    await this.#post("turns/stop", { conversation });
  }

  /** Lets a person take over, for a length of time or until a resume. */
  async pause(conversation: string, length?: Duration): Promise<void> {
    await this.#post("turns/pause", { conversation, for: length });
  }

  /** Ends a pause. */
  async resume(conversation: string): Promise<void> {
    await this.#post("turns/resume", { conversation });
  }

  /** Clears the history, with the agent's memory and state. */
  async reset(conversation: string): Promise<void> {
    await this.#post("turns/reset", { conversation });
  }

  /** Removes a conversation for good. */
  async erase(conversation: string): Promise<void> {
    await this.#post("turns/erase", { conversation });
  }

  /** Reports that a reply or a part, which your webhook had accepted, has failed after all. */
  async bounce(conversation: string, id: string, error: string): Promise<void> {
    await this.#post("turns/bounce", { conversation, id, error }, SENDS);
  }

  /** Reads the words of the reply with a `seq`, or returns undefined if it is erased or too old. */
  async reply(conversation: string, seq: number): Promise<Partial<Pick<Reply, "text" | "buttons">> | undefined> {
    type Timeline = { events: { seq: number; kind: string; entry: Partial<Reply> }[] };
    try {
      const request = { conversation, before: seq + 1, limit: 1 };
      const [event] = (await this.#post<Timeline>("turns/timeline", request, SENDS)).events;
      if (event?.seq !== seq || event.kind !== "outcome") return undefined;
      return { text: event.entry.text, buttons: event.entry.buttons };
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** Follows a conversation's live events, until the signal is aborted or the loop is left. They can be lost. */
  async *events(conversation: string, signal?: AbortSignal): AsyncGenerator<LiveEvent> {
    const url = `${this.#url}/v1/conversations/${encodeURIComponent(conversation)}/events`;
    const response = await fetch(url, { headers: this.#headers(), signal });
    if (!response.ok) throw await errorOf(response);
    const input = Readable.fromWeb(response.body as never);
    try {
      for await (const line of createInterface({ input })) {
        if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
      }
    } finally {
      input.destroy();
    }
  }

  /** Claims a draft, and returns whether it is fresh. It throws if that is not known. */
  async claim(draft: string, note?: string): Promise<boolean> {
    try {
      await this.#post(`drafts/${encodeURIComponent(draft)}/claim`, { note }, SENDS);
      return true;
    } catch (error) {
      if (hasStatus(error, 409)) return false;
      throw error;
    }
  }

  /** Reads a text document, or returns undefined if there is none. It throws if the content is not UTF-8. */
  async get(path: string): Promise<Document | undefined> {
    type Entry = { version?: number; content?: string; base64?: boolean; stale?: string[] };
    const { documents } = await this.#post<{ documents: [Entry] }>("gate/get_all", { paths: [path] }, SENDS);
    const { version, content = "", base64, stale } = documents[0];
    if (!version) return undefined;
    const text = base64 ? utf8.decode(Buffer.from(content, "base64")) : content;
    return { path, version, content: text, ...(stale && { stale }) };
  }

  /** Holds the next document under a prefix that nobody else holds, or returns undefined if there is none. */
  async take(prefix: string, options: TakeOptions = {}): Promise<Task | undefined> {
    type Entry = Omit<Task, "bytes"> & { base64?: boolean };
    const request = { ...options, prefix, idempotency_key: randomUUID() };
    try {
      const { path, version, token, takes, content, base64 } = await this.#post<Entry>("gate/take", request, SENDS);
      const bytes = Buffer.from(content, base64 ? "base64" : "utf8");
      return {
        path,
        version,
        token,
        takes,
        bytes,
        get content() {
          return utf8.decode(bytes);
        },
      };
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /**
   * Reads a document, computes its next content, writes that, and returns the new version's number.
   * If another writer got there first, it computes again from the new content, up to ten times in all.
   * A document that does not exist comes as undefined, and is created.
   */
  async update(
    path: string,
    compute: (content: string | undefined) => string | Promise<string>,
    { agent, merge }: UpdateOptions = {},
  ): Promise<number> {
    for (let attempt = 1; ; attempt++) {
      const current = await this.get(path);
      const write = { path, content: await compute(current?.content), agent, idempotency_key: randomUUID() };
      try {
        const written = current
          ? await this.#post<Document>("gate/put", { ...write, version: current.version, merge }, SENDS)
          : await this.#post<Document>("gate/create", write, SENDS);
        return written.version;
      } catch (error) {
        if (!hasStatus(error, 412) || attempt === COMPUTATIONS) throw error;
      }
      await backOff(attempt, 20);
    }
  }

  /** Calls any operation of the gate, such as `append`, `list` or `commit`, with its JSON. */
  gate<Result = Record<string, unknown>>(operation: string, request: object): Promise<Result> {
    return this.#post(`gate/${encodeURIComponent(operation)}`, request);
  }

  #headers(): Record<string, string> {
    return this.#token ? { authorization: `Bearer ${this.#token}` } : {};
  }

  /** Posts a request, up to `sends` times while turngate is unreachable or unavailable. */
  async #post<Result>(route: string, json: object, sends = 1): Promise<Result> {
    const headers = { ...this.#headers(), "content-type": "application/json" };
    const request = new Request(`${this.#url}/v1/${route}`, { method: "POST", headers, body: JSON.stringify(json) });
    for (let attempt = 1; ; attempt++) {
      try {
        return await resultOf<Result>(await fetch(request.clone()));
      } catch (error) {
        const refused = error instanceof TurngateError && error.status < 500;
        if (refused || attempt === sends) throw error;
      }
      await backOff(attempt, 250);
    }
  }
}

async function resultOf<Result>(response: Response): Promise<Result> {
  if (!response.ok) throw await errorOf(response);
  return (await response.json()) as Result;
}

async function errorOf(response: Response): Promise<TurngateError> {
  // A proxy in front of turngate answers its own errors in any format.
  const isProblem = response.headers.get("content-type")?.includes("json");
  const problem = isProblem ? await response.json() : { detail: await response.text() };
  return new TurngateError(response.status, problem as TurngateError["problem"]);
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof TurngateError && error.status === status;
}

/** Waits twice as long after each attempt, up to two seconds. The wait is partly random, so that rivals drift apart. */
export function backOff(attempt: number, firstMs: number): Promise<void> {
  const longestMs = Math.min(firstMs * 2 ** (attempt - 1), 2000);
  return sleep((longestMs * (1 + Math.random())) / 2);
}
