import { createHash, timingSafeEqual } from "node:crypto";
import { Client } from "./client.js";
import type { Answer, TurnRequest } from "./protocol.js";
import { claimer, StaleError, type Turn, turns } from "./turn.js";

/** Your agent: it drafts the answer to a turn. It may be called several times for one reply. */
export type Respond = (turn: Turn) => string | Answer | Promise<string | Answer>;

/** A handler of the Fetch API, as Hono, Next.js and others take it. */
export type Handler = (request: Request) => Promise<Response>;

export interface AgentOptions {
  /** The bearer token that turngate sends, which is its `MODEL_API_KEY`. The default is `TURNGATE_MODEL_API_KEY`. */
  token?: string;
  /** The client that claims drafts. */
  client?: Client;
}

/** Turns a function into a handler of turngate's requests. */
export function agent(respond: Respond, options: AgentOptions = {}): Handler {
  const { token = process.env.TURNGATE_MODEL_API_KEY, client = new Client() } = options;
  if (!token) {
    throw new Error(
      "Set TURNGATE_MODEL_API_KEY to one secret for turngate and this agent, so that nobody else can call it.",
    );
  }
  return async (request) => {
    if (!sameSecret(request.headers.get("authorization") ?? "", `Bearer ${token}`)) {
      return Response.json(
        { error: "The bearer token is wrong. Give turngate this agent's as MODEL_API_KEY." },
        { status: 401 },
      );
    }
    const body = (await request.json().catch(() => null)) as TurnRequest | null;
    if (typeof body?.draft !== "string") {
      return Response.json({ error: "The body is not a turn. Set TURNGATE_MODEL_KIND=http." }, { status: 400 });
    }

    const run = new AbortController();
    const output = new Output(() => run.abort());
    request.signal.addEventListener("abort", () => run.abort());
    if (request.signal.aborted) run.abort();
    const turn: Turn = {
      ...body,
      signal: run.signal,
      effects: {},
      buttons: [],
      preview: (words) => output.preview(words),
      claim: claimer(client, body.draft, run),
    };
    void draft(respond, turn, request, output);
    return output.response;
  };
}

/** Runs the agent, and ends the output with its answer or its error. */
async function draft(respond: Respond, turn: Turn, request: Request, output: Output): Promise<void> {
  try {
    const result = await turns.run(turn, respond, turn);
    turn.signal.throwIfAborted();
    output.end(200, answerOf(result, turn));
  } catch (thrown) {
    const error = turn.signal.aborted ? turn.signal.reason : thrown;
    if (error instanceof StaleError) {
      // Silence is right whether turngate discards this draft, or gives the newer messages the next turn.
      output.end(200, { text: "" });
      return;
    }
    if (!request.signal.aborted && !output.closed) console.error(`The draft of ${turn.id} failed:`, error);
    output.end(500, { error: error instanceof Error ? error.message : String(error) });
  }
}

/** Adds what tools have left on the turn to what the agent has returned. */
function answerOf(result: string | Answer, turn: Turn): Answer {
  const answer = typeof result === "string" ? { text: result } : result;
  return {
    ...answer,
    buttons: [...turn.buttons, ...(answer?.buttons ?? [])],
    effects: { ...turn.effects, ...answer?.effects },
  };
}

/** The response to one request. It becomes a stream at the first preview, so until then an error has its status. */
class Output {
  readonly response: Promise<Response>;
  closed = false;
  #respond!: (response: Response) => void;
  #stream?: ReadableStreamDefaultController<Uint8Array>;

  constructor(private readonly onHangUp: () => void) {
    this.response = new Promise((resolve) => {
      this.#respond = resolve;
    });
  }

  preview(words: string): void {
    if (this.closed || words === "") return;
    if (!this.#stream) this.#beginStream();
    this.#writeLine({ delta: words });
  }

  end(status: number, last: object): void {
    if (this.closed) return;
    if (this.#stream) {
      this.#writeLine(last);
      this.#stream.close();
    } else {
      this.#respond(Response.json(last, { status }));
    }
    this.closed = true;
  }

  #beginStream(): void {
    const body = new ReadableStream<Uint8Array>({
      start: (stream) => {
        this.#stream = stream;
      },
      cancel: () => {
        this.closed = true;
        this.onHangUp();
      },
    });
    this.#respond(new Response(body, { headers: { "content-type": "application/x-ndjson" } }));
  }

  #writeLine(json: object): void {
    this.#stream?.enqueue(Buffer.from(`${JSON.stringify(json)}\n`));
  }
}

/** Compares digests, so that the time taken says nothing about the secret or its length. */
function sameSecret(given: string, wanted: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(wanted));
}
