import { Alarm, backoff } from "./alarm.js";
import type { Link } from "./link.js";
import { Outbox, type Outgoing } from "./outbox.js";

/** The longest wait between two tries of a message, in milliseconds. */
const LONGEST_WAIT = 15_000;
/** How long a tab leaves a change of the outbox to the tab that made it, before it sends too. */
const COURTESY = 3000;
/** How long a message may be sent for. By default turngate remembers an id for 24 hours, and would then store it twice. */
const SHELF_LIFE = 23 * 3_600_000;

interface Listener {
  /** `unsent` is new. */
  changed(): void;
  /** turngate has stored a message for the first time, at a place in its log. */
  stored(message: Outgoing, seq: number): void;
}

/**
 * Sends the outbox in order. Tabs need no lock for that: each sends only the oldest message, a message leaves the
 * outbox only once it is stored, and turngate drops a repeat of its id.
 */
export class Sender {
  /** The outbox, as it was last read. */
  unsent: Outgoing[] = [];

  readonly #link: Link;
  readonly #listener: Listener;
  readonly #outbox: Outbox;
  readonly #tabs: BroadcastChannel;
  readonly #alarm = new Alarm();
  #courtesy: ReturnType<typeof setTimeout> | undefined;
  #closed = false;

  constructor(name: string, link: Link, listener: Listener) {
    this.#link = link;
    this.#listener = listener;
    this.#outbox = new Outbox(name);
    this.#tabs = new BroadcastChannel(name);
    this.#tabs.onmessage = () => {
      clearTimeout(this.#courtesy);
      this.#courtesy = setTimeout(() => this.hurry(), COURTESY);
      this.#read().catch(() => this.hurry());
    };
    void this.#run();
  }

  async add(message: Outgoing): Promise<void> {
    await this.#outbox.add(message);
    await this.#announce();
    this.hurry();
  }

  async remove(id: string): Promise<void> {
    await this.#outbox.remove(id);
    await this.#announce();
  }

  /** Ends the wait for the next try. */
  hurry(): void {
    this.#alarm.ring();
  }

  close(): void {
    this.#closed = true;
    this.#tabs.close();
    clearTimeout(this.#courtesy);
    this.hurry();
  }

  async #run(): Promise<void> {
    let failures = 0;
    while (!this.#closed) {
      try {
        await this.#read();
        const oldest = this.unsent.find((message) => message.refusal === undefined);
        await (oldest ? this.#send(oldest) : this.#alarm.sleep());
        failures = 0;
      } catch {
        failures++;
        await this.#alarm.sleep(backoff(failures, LONGEST_WAIT));
      }
    }
  }

  async #send(message: Outgoing): Promise<void> {
    const isStale = Date.now() - message.written > SHELF_LIFE;
    const answer = isStale ? { refusal: "it has waited for too long" } : await this.#link.send(message);
    if ("refusal" in answer) {
      await this.#outbox.refuse(message.id, answer.refusal);
      return this.#announce();
    }
    if (!answer.duplicate) this.#listener.stored(message, answer.seq);
    await this.remove(message.id);
  }

  /** Tells every tab of a change. The change stands even if this tab cannot read it back, so that is no error. */
  async #announce(): Promise<void> {
    if (this.#closed) return;
    this.#tabs.postMessage(null);
    await this.#read().catch(() => this.hurry());
  }

  async #read(): Promise<void> {
    const known = new Map(this.unsent.map((message) => [message.id, message]));
    const listed = await this.#outbox.list();
    this.unsent = listed.map((message) => {
      const before = known.get(message.id); // Keeping that object lets a page keep what it has drawn.
      return before && before.refusal === message.refusal ? before : message;
    });
    this.#listener.changed();
  }
}
