import type { Ack } from "../protocol.js";
import type { Outgoing } from "./outbox.js";
import type { PageEvent } from "./transcript.js";

/** How many milliseconds without a byte show that a connection is dead. A quiet stream gets one every 10 s. */
const SILENCE = 30_000;
/** How many bytes a millisecond the slowest upload makes. */
const SLOWEST_UPLOAD = 10;
/** How many milliseconds a download may take. */
const DOWNLOAD = 600_000;
/** The statuses that blame the message itself, so that sending it again cannot help. */
const REFUSALS = [400, 403, 413, 422];

/** Gets a new token for the conversation from your server. */
export type TokenSource = (signal: AbortSignal) => Promise<string>;

/** Makes a conversation's requests, and renews its token. An error that it throws is worth another try. */
export class Link {
  readonly #url: string;
  readonly #newToken: TokenSource;
  #token: string | undefined;

  constructor(url: string, newToken: TokenSource) {
    this.#url = url;
    this.#newToken = newToken;
  }

  /** Returns a message's acknowledgement, or why it is refused for good. */
  async send({ id, text, button, attachments }: Outgoing): Promise<Ack | { refusal: string }> {
    const body = JSON.stringify({ id, text, button, attachments });
    const signal = AbortSignal.timeout(SILENCE + Math.ceil(body.length / SLOWEST_UPLOAD));
    const response = await this.#request("messages", { method: "POST", body, signal });
    if (response.status === 202) return response.json();
    const reason = await reasonOf(response);
    if (REFUSALS.includes(response.status)) return { refusal: reason };
    throw new Error(reason);
  }

  async typing(): Promise<void> {
    await this.#request("typing", { method: "POST", signal: AbortSignal.timeout(SILENCE) });
  }

  /** Returns the content of a file that a page has sent. */
  async file(id: string): Promise<Blob> {
    const signal = AbortSignal.timeout(DOWNLOAD);
    const response = await this.#request(`files/${encodeURIComponent(id)}`, { signal });
    if (!response.ok) throw new Error(await reasonOf(response));
    return response.blob();
  }

  /** Yields the stream's events in the batches in which they arrive, until it ends or is stopped. */
  async *follow(after: number | undefined, stop: AbortController): AsyncGenerator<Frame[]> {
    let watchdog = setTimeout(() => stop.abort(), SILENCE);
    try {
      const response = await this.#request(`messages?last_event_id=${after ?? ""}`, { signal: stop.signal });
      if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => stop.abort(), SILENCE);
        const frames = (unfinished + chunk.value).split("\n\n");
        unfinished = frames.pop() ?? "";
        yield frames.map(parseFrame);
      }
    } finally {
      clearTimeout(watchdog);
      stop.abort();
    }
  }

  async #request(path: string, init: RequestInit & { signal: AbortSignal }): Promise<Response> {
    const request = () =>
      fetch(`${this.#url}/${path}`, { ...init, headers: { Authorization: `Bearer ${this.#token}` } });
    if (this.#token) {
      const response = await request();
      if (response.status !== 401) return response;
    }
    this.#token = undefined;
    this.#token = await this.#newToken(init.signal);
    return request();
  }
}

async function reasonOf(response: Response): Promise<string> {
  const problem = await response.json().catch(() => ({})); // A proxy's error is not JSON.
  return problem.detail ?? `the server answered ${response.status}`;
}

/** A server-sent event. Only a stored one has a place in the log, and a keep-alive has neither field. */
export interface Frame {
  seq?: number;
  event?: PageEvent;
}

function parseFrame(text: string): Frame {
  const frame: Frame = {};
  for (const line of text.split("\n")) {
    if (line.startsWith("id:")) frame.seq = Number(line.slice("id:".length));
    if (line.startsWith("data:")) frame.event = JSON.parse(line.slice("data:".length));
  }
  return frame;
}
