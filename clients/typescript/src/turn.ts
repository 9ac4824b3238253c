import { AsyncLocalStorage } from "node:async_hooks";
import { isGeneratorFunction } from "node:util/types";
import type { Client } from "./client.js";
import type { Button, Effects, TurnRequest } from "./protocol.js";

/** The most that turngate takes as a claim's note. */
const NOTE_BYTES = 1024;

/** One draft of a turn: turngate's request, and the means to act on it. */
export interface Turn extends TurnRequest {
  /** It is aborted once the draft is no longer wanted. Give it to your model and your tools. */
  readonly signal: AbortSignal;
  /** Tools can fill in the answer's effects here. They are committed only with the reply. */
  readonly effects: Effects;
  /** Tools can add the reply's buttons here. */
  readonly buttons: Button[];
  /** Shows the next words of the draft to whoever is watching. */
  preview(words: string): void;
  /**
   * Returns only if the draft is fresh, so that you may do what cannot be undone. It throws a {@link StaleError} if
   * the draft is stale. If this turn then ends without a reply, the next one has the note in `previous`,
   * up to its first 1 KiB.
   */
  claim(note?: string): Promise<void>;
}

/** The error of a claim whose draft is stale. Its message is for a model, which may see it as a tool's result. */
export class StaleError extends Error {
  override readonly name = "StaleError";

  constructor() {
    super("This was not done, because the person has written again. Do not try again. Say what you have done so far.");
  }
}

export const turns = new AsyncLocalStorage<Turn>();

/** Returns the turn that the calling code is running for, so that a tool needs no parameter for it. */
export function currentTurn(): Turn {
  const turn = turns.getStore();
  if (!turn) throw new Error("There is no turn here: this code was not called by a function given to agent().");
  return turn;
}

/**
 * Marks a function as one that cannot be undone, so that each call claims the current draft first.
 * The claim's note is the name, and the function's first argument as JSON.
 */
export function irreversible<Args extends unknown[], Result>(
  name: string,
  action: (...args: Args) => Result | PromiseLike<Result>,
): (...args: Args) => Promise<Result> {
  if (isGeneratorFunction(action)) {
    throw new TypeError(`${name} is a generator. Call currentTurn().claim() inside it instead.`);
  }
  return async (...args) => {
    await currentTurn().claim(args[0] === undefined ? name : `${name} ${JSON.stringify(args[0])}`);
    return action(...args);
  };
}

/**
 * Returns a draft's `claim`. Frameworks show a tool's error to the model and carry on, so a claim that fails also
 * aborts the run. That holds until one has succeeded: from then on the run must finish, to say what it has done.
 */
export function claimer(client: Client, draft: string, run: AbortController): Turn["claim"] {
  let claimed = false;
  let last: Promise<unknown> = Promise.resolve();

  async function claim(note?: string): Promise<void> {
    try {
      run.signal.throwIfAborted();
      const fresh = await client.claim(draft, note && clip(note));
      if (!fresh) throw new StaleError();
      claimed = true;
    } catch (error) {
      if (!claimed) run.abort(error);
      throw error;
    }
  }

  // Tools may run in parallel. Their claims go one at a time, so that each knows whether an earlier one has succeeded.
  return (note) => {
    const result = last.then(() => claim(note));
    last = Promise.allSettled([result]);
    return result;
  };
}

/** Cuts a note to the limit, between two characters. */
function clip(note: string): string {
  const { read } = new TextEncoder().encodeInto(note, new Uint8Array(NOTE_BYTES));
  return note.slice(0, read);
}
