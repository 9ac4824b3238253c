import type { Adapter, Logger } from "chat";
import type { Reply } from "../protocol.js";
import { type Failure, failureOf } from "./failure.js";
import type { Ledger, Send } from "./ledger.js";
import { questionIn } from "./question.js";
import type { Queues } from "./queues.js";
import { partsFor, type Step, stepsOf } from "./render.js";
import { digest, type Thread } from "./thread.js";
import type { TypingSigns } from "./typing.js";

/**
 * How often turngate is told that a send's result is unknown before the send is made again. An answer can be lost, but
 * only a turngate with `RESEND_UNKNOWN` goes on asking.
 */
const UNKNOWNS_BEFORE_RESEND = 3;

type Outcome = { result: "sent" } | (Failure & { why: string });

interface Uses {
  adapters: Adapter[];
  ledger: Ledger;
  /** The sends of each conversation. */
  sends: Queues;
  signs: TypingSigns;
  logger: Logger;
}

/** Sends turngate's replies through the adapters, each at most once. */
export class Outbox {
  constructor(private readonly uses: Uses) {}

  /** Answers turngate's post of a reply or a part. The signal is aborted when turngate stops waiting. */
  async deliver(reply: Reply, signal: AbortSignal): Promise<Response> {
    const { adapters, ledger, sends, signs } = this.uses;
    const adapter = adapters.find(({ name }) => reply.conversation.startsWith(`${name}:`));
    if (!adapter) return new Response(null, { status: 204 }); // The webhook also gets the replies of other producers.
    signs.hide(reply.conversation);
    const thread = await ledger.threadOf(adapter, reply.conversation);
    if (!reply.part) {
      await ledger.setKnown(thread, reply.turn);
      return new Response(null, { status: 413, headers: { "turngate-parts": partsFor(adapter) } });
    }

    // A repeat waits for the slow send that caused it, and then finds the result in the ledger.
    return sends.run(reply.conversation, async () => {
      const steps = stepsOf(adapter, reply);
      if (!(await ledger.knows(thread, reply.turn))) await this.#doubt(thread, reply, steps);
      return responseTo(await this.#sendAll(thread, reply, steps, signal));
    });
  }

  /** Takes a part's messages for begun. A state that lacks the whole reply has been lost, and may have noted them. */
  async #doubt(thread: Thread, reply: Reply, steps: Step[]): Promise<void> {
    const { ledger } = this.uses;
    for (const step of steps) await ledger.begin(thread, sendOf(reply, step));
    await ledger.setKnown(thread, reply.turn);
  }

  /** Sends messages in order. One whose result is unknown does not hold up the rest. */
  async #sendAll(thread: Thread, reply: Reply, steps: Step[], signal: AbortSignal): Promise<Outcome> {
    let whole: Outcome = { result: "sent" };
    for (const step of steps) {
      if (signal.aborted) return { result: "later", why: "turngate has stopped waiting." };
      let outcome = await this.#send(thread, reply, step);
      if (outcome.result === "refused" && step.instead)
        outcome = await this.#sendAll(thread, reply, step.instead, signal);
      if (outcome.result === "later" || outcome.result === "refused") return outcome;
      if (outcome.result === "unknown") whole = outcome;
    }
    return whole;
  }

  async #send(thread: Thread, reply: Reply, step: Step): Promise<Outcome> {
    const { ledger, logger } = this.uses;
    const send = sendOf(reply, step);
    const found = await ledger.begin(thread, send);
    if (found === "done") return { result: "sent" };
    if (found === "unknown") return this.#unknown(thread, send, "An earlier attempt to send it has no known end.");

    let messageId: string;
    try {
      messageId = (await thread.adapter.postMessage(thread.id, step.message)).id;
    } catch (error) {
      const failure = failureOf(error);
      logger.warn(`A message of reply ${reply.id} has failed (${failure.result}): ${error}`);
      if (failure.result === "unknown") return this.#unknown(thread, send, String(error));
      await ledger.release(thread, send);
      return { ...failure, why: String(error) };
    }
    const { user } = (reply.metadata ?? {}) as { user?: string };
    const posted = { ...send, user: user && digest(String(user)), question: questionIn(reply, step.words ?? "") };
    const buttons = (reply.buttons ?? []).map(({ id }) => id);
    await ledger
      .finish(thread, messageId, posted, buttons)
      .catch((error) => logger.error("A send was not noted.", error));
    return { result: "sent" };
  }

  async #unknown(thread: Thread, send: Send, why: string): Promise<Outcome> {
    const { ledger } = this.uses;
    const count = await ledger.countUnknown(thread, send);
    if (count % UNKNOWNS_BEFORE_RESEND === 0) await ledger.release(thread, send);
    return { result: "unknown", why };
  }
}

function sendOf({ id, seq }: Reply, step: Step): Send {
  return { id, seq, step: step.name };
}

function responseTo(outcome: Outcome): Response {
  switch (outcome.result) {
    case "sent":
      return new Response(null, { status: 204 });
    case "refused":
      return new Response(outcome.why, { status: 410 });
    case "unknown":
      return new Response(outcome.why, { status: 504, headers: { "turngate-result": "unknown" } });
    case "later":
      return new Response(outcome.why, {
        status: 503,
        headers: { "retry-after": String(Math.ceil(outcome.afterSeconds ?? 0)) },
      });
  }
}
