import type { Adapter, StateAdapter } from "chat";
import { conversationOf, digest, type Thread } from "./thread.js";

/** How long a send is remembered. It is far longer than turngate repeats a reply by default. */
const KEEP_MS = 30 * 24 * 60 * 60_000;

/** One attempt to put one message on a service. */
export interface Send {
  /** The reply or part that the message belongs to. */
  id: string;
  /** The reply's `seq`, which is new when an operator sends the reply again. */
  seq: number;
  /** The message's place among those of the reply or part. */
  step: string;
}

/** A message of the bot's, as a tap, a reaction or a report of failure needs to know it. */
export interface Posted extends Send {
  /** The digest of the user whom the reply answers. */
  user?: string;
  /** The tag of its question, if it asks one. */
  question?: string;
}

/**
 * What the bridge must remember across a restart. It is kept in the SDK's state, which an erase does not reach.
 * So it has no words, and only digests of the ids of people and chats.
 */
export class Ledger {
  constructor(private readonly state: StateAdapter) {}

  /** Returns a thread's conversation, and sees to it that `threadOf` can find the way back. */
  async enrol(thread: Thread): Promise<string> {
    const conversation = conversationOf(thread);
    if (conversation !== thread.id) await this.state.set(`turngate:thread:${conversation}`, thread.id);
    return conversation;
  }

  async threadOf(adapter: Adapter, conversation: string): Promise<Thread> {
    const isDigest = conversation.startsWith(`${adapter.name}:~`);
    const id = isDigest ? await this.state.get<string>(`turngate:thread:${conversation}`) : conversation;
    if (!id) throw new Error(`The state has lost the thread of ${conversation}.`);
    return { adapter, id };
  }

  /** Reports whether the state has seen a turn's reply, and so knows of any send of it. */
  async knows(thread: Thread, turn: string): Promise<boolean> {
    return Boolean(await this.state.get(key("known", thread, turn)));
  }

  async setKnown(thread: Thread, turn: string): Promise<void> {
    await this.state.set(key("known", thread, turn), true, KEEP_MS);
  }

  /** Notes that a send begins, unless it has been done, or was begun and has no known end. */
  async begin(thread: Thread, send: Send): Promise<"begun" | "done" | "unknown"> {
    if (await this.state.get(doneKey(thread, send))) return "done";
    return (await this.state.setIfNotExists(begunKey(thread, send), true, KEEP_MS)) ? "begun" : "unknown";
  }

  /** Lets a send be begun again. */
  async release(thread: Thread, send: Send): Promise<void> {
    await this.state.delete(begunKey(thread, send));
  }

  /** Notes that a service has taken a message, and under which id. */
  async finish(thread: Thread, messageId: string, posted: Posted, buttons: string[]): Promise<void> {
    await this.state.set(doneKey(thread, posted), true, KEEP_MS);
    await this.state.set(key("posted", thread, messageId), posted, KEEP_MS);
    if (posted.user) await this.state.set(key("answered", thread, posted.user), posted.seq, KEEP_MS);
    for (const id of buttons) await this.state.set(key("button", thread, id), posted.seq, KEEP_MS);
  }

  /** Counts the times that turngate is told that a send's result is unknown, and returns the count. */
  async countUnknown(thread: Thread, send: Send): Promise<number> {
    const counter = key("unknown", thread, send.id, send.seq, send.step);
    const count = ((await this.state.get<number>(counter)) ?? 0) + 1;
    await this.state.set(counter, count, KEEP_MS);
    return count;
  }

  posted(thread: Thread, messageId: string): Promise<Posted | null> {
    return this.state.get(key("posted", thread, messageId));
  }

  /** Reports whether a later reply than this message's has answered a user, or the one whom it answered itself. */
  async isSettled(thread: Thread, posted: Posted, user: string): Promise<boolean> {
    const seqs = [digest(user), posted.user ?? digest(user)].map((one) =>
      this.state.get<number>(key("answered", thread, one)),
    );
    return (await Promise.all(seqs)).some((seq) => seq !== null && seq > posted.seq);
  }

  /** Returns how often a user has taken back a 👍 on a message. */
  async removals(thread: Thread, messageId: string, user: string): Promise<number> {
    return (await this.state.get<number>(key("removals", thread, messageId, user))) ?? 0;
  }

  async setRemovals(thread: Thread, messageId: string, user: string, count: number): Promise<void> {
    await this.state.set(key("removals", thread, messageId, user), count, KEEP_MS);
  }

  /** Returns the `seq` of the reply with which a button was last sent to a thread. */
  lastWith(thread: Thread, button: string): Promise<number | null> {
    return this.state.get(key("button", thread, button));
  }

  /** Reports whether a user is the one whom the bot is talking with in a group. */
  async isPartner(thread: Thread, user: string): Promise<boolean> {
    return (await this.state.get<{ user: string }>(key("partner", thread)))?.user === digest(user);
  }

  async setPartner(thread: Thread, user: string, forMs: number): Promise<void> {
    await this.state.set(key("partner", thread), { user: digest(user) }, forMs);
  }

  async clearPartner(thread: Thread): Promise<void> {
    await this.state.delete(key("partner", thread));
  }
}

function begunKey(thread: Thread, { id, seq, step }: Send): string {
  return key("begun", thread, id, seq, step);
}

function doneKey(thread: Thread, { id, step }: Send): string {
  return key("done", thread, id, step);
}

function key(kind: string, thread: Thread, ...names: (string | number)[]): string {
  return `turngate:${kind}:${digest(JSON.stringify([conversationOf(thread), ...names]))}`;
}
