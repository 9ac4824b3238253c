import { AsyncLocalStorage } from "node:async_hooks";
import {
  type Adapter,
  Chat,
  type ChatConfig,
  type ChatInstance,
  type Message,
  type StateAdapter,
  type WebhookOptions,
} from "chat";
import type { Inbox } from "./inbox.js";
import type { Thread } from "./thread.js";
import { within } from "./within.js";

/** How long a webhook waits for turngate. Its message may still be stored after that. */
const PATIENCE_MS = 10_000;

/** What one webhook has started. */
interface Work {
  tasks: Promise<unknown>[];
  /** An adapter's notes that it has seen the event, which are written once the event is stored. */
  marks: (() => Promise<unknown>)[];
}

type EventOf<Method extends "processMessageUpdated" | "processMessageDeleted" | "processAction" | "processReaction"> =
  Parameters<ChatInstance[Method]>[0];

/**
 * The `Chat` that the adapters report to. It hands their events straight to the inbox, because the SDK's own dispatch
 * can lose them: it marks a message as seen before its handler runs, drops one that comes while the thread is locked,
 * and hides a handler's error from the webhook, which has been answered by then.
 */
export class Intake extends Chat {
  readonly #inbox: Inbox;
  // Not every adapter passes a webhook's options on, so its work is found through the asynchronous context.
  readonly #work = new AsyncLocalStorage<Work>();

  constructor(config: ChatConfig, inbox: Inbox) {
    super(config);
    this.#inbox = inbox;
  }

  /** Runs an adapter's webhook, and returns its response once all that it reported is stored. Otherwise it throws. */
  async acknowledge(handle: (waitUntil: (task: Promise<unknown>) => void) => Promise<Response>): Promise<Response> {
    const work: Work = { tasks: [], marks: [] };
    const stored = this.#work.run(work, async () => {
      const response = await handle((task) => work.tasks.push(handled(task)));
      for (const task of work.tasks) await task; // A task may add more.
      if (response.ok) await Promise.all(work.marks.map((write) => write()));
      return response;
    });
    return within(PATIENCE_MS, "Storing its event", stored);
  }

  override handleIncomingMessage(adapter: Adapter, threadId: string, message: Message): Promise<void> {
    return this.processMessage(adapter, threadId, message);
  }

  override processMessage(
    adapter: Adapter,
    id: string,
    message: Message | (() => Promise<Message>),
    options?: WebhookOptions,
  ): Promise<void> {
    return this.#track(this.#inbox.message({ adapter, id }, message), options);
  }

  override processMessageUpdated(edit: EventOf<"processMessageUpdated">, options?: WebhookOptions): Promise<void> {
    return this.#track(this.#inbox.message(threadOf(edit), edit.message, true), options);
  }

  override processMessageDeleted(deletion: EventOf<"processMessageDeleted">, options?: WebhookOptions): Promise<void> {
    return this.#track(this.#inbox.delete(threadOf(deletion), deletion), options);
  }

  override processAction(tap: EventOf<"processAction">, options?: WebhookOptions): Promise<void> {
    return this.#track(this.#inbox.tap(threadOf(tap), tap), options);
  }

  override async processReaction(reaction: EventOf<"processReaction">, options?: WebhookOptions): Promise<void> {
    const { adapter, threadId } = reaction;
    if (adapter) this.#track(this.#inbox.reaction({ adapter, id: threadId }, reaction), options);
  }

  /**
   * Returns the state as the adapters see it. Some set a key to `true` when an event arrives, and drop the event's
   * repeats. That write is held back until the event is stored, or the repeat of one that was not would be lost.
   */
  override getState(): StateAdapter {
    const state = super.getState();
    const hold = (key: string, value: unknown, ttlMs?: number) =>
      value === true && this.#work.getStore()?.marks.push(() => state.set(key, value, ttlMs));
    const holding: Partial<StateAdapter> = {
      set: async (...write) => (hold(...write) ? undefined : state.set(...write)),
      setIfNotExists: async (...write) =>
        hold(...write) ? !(await state.get(write[0])) : state.setIfNotExists(...write),
    };
    return new Proxy(state, {
      get: (_, method: keyof StateAdapter) => holding[method] ?? state[method]?.bind(state),
    });
  }

  /** Makes the webhook wait for a task. Its adapter is told of the task too, since that of Teams hangs until it is. */
  #track(task: Promise<void>, options?: WebhookOptions): Promise<void> {
    const ended = task.catch((error) => this.getLogger().error("An event was not stored.", error));
    this.#work.getStore()?.tasks.push(task);
    options?.waitUntil?.(ended);
    return task;
  }
}

function threadOf({ adapter, threadId }: { adapter: Adapter; threadId: string }): Thread {
  return { adapter, id: threadId };
}

/** Keeps a task that fails before it is awaited from ending the process. */
function handled(task: Promise<unknown>): Promise<unknown> {
  task.catch(() => {});
  return task;
}
