// A conversation in a web page. This part of the package uses nothing of Node.
import type { Attachment, Button } from "../protocol.js";
import { Alarm, backoff } from "./alarm.js";
import { attachmentsOf, base64Of } from "./files.js";
import { type Frame, Link, type TokenSource } from "./link.js";
import type { Outgoing } from "./outbox.js";
import { Sender } from "./sender.js";
import { type Line, type Pause, Transcript } from "./transcript.js";

export type { Attachment, Button } from "../protocol.js";
export type { Line, Pause, TokenSource };

/** The longest wait between two tries to connect, in milliseconds. */
const LONGEST_WAIT = 5000;
/** The least time between two signs of typing. It is under the default window, and over the limit on requests. */
const TYPING_EVERY = 1500;

/** All that a page has to show. */
export interface View {
  /** What turngate has stored, oldest first. */
  lines: readonly Line[];
  /** The person's messages that are on their way, or have a `refusal`. */
  outbox: readonly Line[];
  /** The bot's draft so far. */
  preview: string;
  /** The bot is writing. */
  busy: boolean;
  pause: Pause | undefined;
  /** turngate cannot be reached. Messages wait in the outbox meanwhile. */
  offline: boolean;
}

export interface ConversationOptions {
  /** Such as `https://turngate.example/v1/conversations/ann`. Each URL has an outbox of its own. */
  url: string;
  /** It is called at the start, and whenever the token has expired. */
  token: TokenSource;
  /** It is called after each change. */
  onChange: (view: View) => void;
}

/** Follows a conversation, and sends the person's messages once each and in order, through outages and reloads. */
export class Conversation {
  readonly #link: Link;
  readonly #sender: Sender;
  readonly #onChange: (view: View) => void;
  readonly #transcript = new Transcript();
  readonly #alarm = new Alarm();
  /** The messages that have left the outbox and that the stream has yet to bring, with their places in the log. */
  #arriving: { message: Outgoing; seq: number }[] = [];
  #cursor: number | undefined;
  #connection = new AbortController();
  #lastAdded: Promise<unknown> = Promise.resolve();
  #lastTyped = 0;
  #pauseTimer: ReturnType<typeof setTimeout> | undefined;
  #offline = false;
  #closed = false;

  constructor({ url, token, onChange }: ConversationOptions) {
    this.#onChange = onChange;
    this.#link = new Link(url, token);
    this.#sender = new Sender(`turngate ${url}`, this.#link, {
      changed: () => this.#publish(),
      stored: (message, seq) => this.#arriving.push({ message, seq }),
    });
    void this.#follow();
  }

  /** Puts a message in the outbox. If it throws, nothing will be sent, so give the person their words back. */
  send(text: string, files: File[] = []): Promise<void> {
    const id = crypto.getRandomValues(new BigUint64Array(2)).join("-"); // randomUUID is only for pages on HTTPS.
    return this.#add({ id, text }, files);
  }

  /** Sends a button of a reply. Only the first tap on a reply's buttons counts, from whichever tab or device. */
  async tap(reply: Line, button: Button): Promise<void> {
    if (reply.tapId === undefined) throw new TypeError("only a reply has buttons");
    await this.#add({ id: reply.tapId, text: button.title, button: button.id }, []);
  }

  /** Returns one of the person's files with its `data`. After a reload they have only an `id`. */
  async load(file: Attachment): Promise<Attachment> {
    if (file.id === undefined) throw new TypeError("only a file with an id can be loaded");
    return { ...file, data: await base64Of(await this.#link.file(file.id)) };
  }

  /** Removes a message that has a `refusal`. */
  discard(message: Line): Promise<void> {
    return this.#sender.remove(message.id);
  }

  /** Keeps the bot from answering while the person writes. Call it for every key. */
  typing(): void {
    const isSending = this.#sender.unsent.some(({ refusal }) => !refusal); // Messages need the rate limit more.
    if (this.#offline || isSending || Date.now() - this.#lastTyped < TYPING_EVERY) return;
    this.#lastTyped = Date.now();
    this.#link.typing().catch(() => {}); // A lost sign only lets the bot begin sooner.
  }

  /** Stops following and sending. What is in the outbox stays there. */
  close(): void {
    this.#closed = true;
    this.#sender.close();
    this.#connection.abort();
    this.#alarm.ring();
    clearTimeout(this.#pauseTimer);
  }

  /** Each message waits for the one before, so that a text does not overtake a file that is still being read. */
  #add(fields: Pick<Outgoing, "id" | "text" | "button">, files: File[]): Promise<void> {
    const added = this.#lastAdded.then(async () => {
      if (this.#transcript.stored.has(fields.id)) return;
      const attachments = await attachmentsOf(files);
      await this.#sender.add({ kind: "message", ...fields, attachments, written: Date.now() });
    });
    this.#lastAdded = added.catch(() => {});
    return added;
  }

  async #follow(): Promise<void> {
    let failures = 0;
    while (!this.#closed) {
      this.#connection = new AbortController();
      try {
        for await (const frames of this.#link.follow(this.#cursor, this.#connection)) {
          if (this.#offline) this.#sender.hurry();
          this.#offline = false;
          failures = 0;
          for (const frame of frames) this.#receive(frame);
          this.#publish();
        }
      } catch {
        this.#offline = true;
        failures++;
      }
      this.#transcript.dropDraft();
      this.#publish();
      await this.#alarm.sleep(backoff(failures, LONGEST_WAIT));
    }
  }

  #receive({ seq, event }: Frame): void {
    this.#cursor = seq ?? this.#cursor;
    if (!event) return;
    if (event.event === "clear") this.#arriving = [];
    const own = event.event === "message" ? this.#pending().find(({ id }) => id === event.id) : undefined;
    this.#transcript.apply(own ? { ...event, attachments: own.attachments } : event, this.#cursor ?? 0);
  }

  /** Takes what the stream has shown out of the outbox. Sent again after a lost answer, it could outlive an erase. */
  #settle(): void {
    for (const { id } of this.#sender.unsent) {
      if (this.#transcript.stored.has(id)) this.#sender.remove(id).catch(() => {}); // The next change tries again.
    }
  }

  #pending(): Outgoing[] {
    const all = [...this.#arriving.map(({ message }) => message), ...this.#sender.unsent];
    const byId = new Map(all.map((message) => [message.id, message]));
    return [...byId.values()].filter(({ id }) => !this.#transcript.stored.has(id));
  }

  #publish(): void {
    if (this.#closed) return;
    this.#settle();
    this.#arriving = this.#arriving.filter(({ seq }) => seq > (this.#cursor ?? 0));
    const outbox = this.#pending();
    const transcript = this.#transcript;
    transcript.markTaps((id) => transcript.stored.has(id) || outbox.some((message) => message.id === id));
    this.#expirePause();
    const { lines, preview, busy, pause } = transcript;
    const view = { lines: [...lines], outbox, preview, busy, pause, offline: this.#offline };
    queueMicrotask(() => this.#onChange(view)); // An error in the page is then reported, and not taken for an outage.
  }

  /** Ends a pause whose time is up, since no event tells of that. */
  #expirePause(): void {
    const longestTimer = 2 ** 31 - 1;
    clearTimeout(this.#pauseTimer);
    const until = this.#transcript.pause?.until;
    if (!until) return;
    const left = until.getTime() - Date.now();
    if (left > 0) this.#pauseTimer = setTimeout(() => this.#publish(), Math.min(left, longestTimer));
    else this.#transcript.pause = undefined;
  }
}
