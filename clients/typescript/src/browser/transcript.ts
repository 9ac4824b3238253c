import type { Attachment, Button } from "../protocol.js";

/** An event of a conversation's stream. */
export interface PageEvent {
  event: string;
  text: string;
  id?: string;
  role?: "staff" | "assistant";
  author?: string;
  answers?: string[];
  buttons?: Button[];
  attachments?: Attachment[];
  truncated?: boolean;
  failed?: boolean;
  until?: string;
}

/** Something to show. A line is never changed: another object takes its place. */
export interface Line {
  /** A `message` is the person's. A `failure` is a turn that failed with no reply, and has no text. */
  readonly kind: "message" | "reply" | "failure";
  readonly id: string;
  readonly text: string;
  readonly role?: "staff" | "assistant";
  readonly author?: string;
  /** A message's files have their `data` only in a page that has had it in the outbox. Others can `load` it. */
  readonly attachments: Attachment[];
  readonly buttons?: Button[];
  /** The id of the message that a tap on any of the buttons sends. */
  readonly tapId?: string;
  /** One of the buttons has been tapped. */
  readonly tapped?: boolean;
  readonly truncated?: boolean;
  /** Why a message of the outbox will not be sent. */
  readonly refusal?: string;
}

/** The bot answers nothing, until a time or until it is resumed. */
export interface Pause {
  until?: Date;
}

/** What the stream has told. */
export class Transcript {
  lines: Line[] = [];
  preview = "";
  /** The bot is working on an answer. */
  busy = false;
  pause: Pause | undefined;
  /** The id of each message that has been stored, also if it was deleted later. */
  readonly stored = new Set<string>();
  readonly #unanswered = new Set<string>();

  /** Takes the next event, and its place in the log. */
  apply(event: PageEvent, seq: number): void {
    const { id = String(seq), text, role, author, buttons, truncated, attachments = [] } = event;
    const isTarget = (line: Line) => line.kind === "message" && line.id === id;
    for (const answered of event.answers ?? []) this.#unanswered.delete(answered);
    switch (event.event) {
      case "message":
        this.stored.add(id);
        this.#unanswered.add(id);
        this.lines.push({ kind: "message", id, text, author, attachments });
        break;
      case "reply":
        this.lines.push({
          kind: "reply",
          id,
          text,
          role,
          author,
          attachments,
          buttons,
          truncated,
          tapId: `tap-${seq}`,
        });
        if (!role) this.#endTurn(); // A say, which has a role, leaves the bot's draft alone.
        break;
      case "unanswered":
        if (event.failed) this.lines.push({ kind: "failure", id, text, attachments });
        this.#endTurn();
        break;
      case "edit":
        this.lines = this.lines.map((line) => (isTarget(line) ? { ...line, text } : line));
        break;
      case "delete":
        this.stored.add(id);
        this.lines = this.lines.filter((line) => !isTarget(line));
        this.#unanswered.delete(id);
        this.busy &&= this.#unanswered.size > 0;
        break;
      case "clear":
        this.lines = [];
        this.stored.clear();
        this.#unanswered.clear();
        this.#endTurn();
        break;
      case "preview":
        this.preview = text;
        break;
      case "generating":
        this.busy = this.#unanswered.size > 0; // A quick turn's reply can come before this event.
        break;
      case "paused":
        this.pause = event.until ? { until: new Date(event.until) } : {};
        this.dropDraft();
        break;
      case "resumed":
        this.pause = undefined;
        break;
    }
  }

  /** Disables the buttons of each reply whose tap has been made, and enables the others. */
  markTaps(isMade: (id: string) => boolean): void {
    this.lines = this.lines.map((line) => {
      const tapped = line.tapId !== undefined && isMade(line.tapId);
      return tapped === Boolean(line.tapped) ? line : { ...line, tapped };
    });
  }

  /** Forgets what only live events have told. */
  dropDraft(): void {
    this.preview = "";
    this.busy = false;
  }

  /** A pause that still holds is told again by the next event. */
  #endTurn(): void {
    this.dropDraft();
    this.pause = undefined;
  }
}
