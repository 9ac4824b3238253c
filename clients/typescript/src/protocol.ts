// The JSON that turngate sends and takes. Fields keep the names that they have on the wire.

/** A length of time, such as `30m`. */
export type Duration = `${number}${"h" | "m" | "s"}`;

/** A file, with either a `url` or base64 `data`. In a history it has neither. */
export interface Attachment {
  type: string;
  name?: string;
  url?: string;
  data?: string;
  id?: string;
}

/** A choice that a person can tap. */
export interface Button {
  id: string;
  title: string;
}

/** What a reply can have beside its text. */
export interface Extras {
  buttons?: Button[];
  attachments?: Attachment[];
  template?: { name: string; language: string; parameters?: string[] };
  data?: unknown;
}

/** What a person has written. */
export interface Message {
  id?: string;
  text: string;
  author?: string;
  attachments?: Attachment[];
  metadata?: unknown;
  button?: string;
  /** The message only goes into the history, and starts no turn. */
  context?: boolean;
  /** The message is context that one of your staff wrote. */
  staff?: boolean;
  /** With `staff`, pauses the bot for `STAFF_PAUSE`. */
  pause?: boolean;
  /** When it was written, in RFC 3339. A turn's messages are in this order. */
  written?: string;
}

/** Words to send that no turn has asked for. */
export interface Say extends Extras {
  id?: string;
  role: "staff" | "assistant";
  text: string;
  author?: string;
  metadata?: unknown;
}

/** The answer to a message or a say, once it is stored. */
export interface Ack {
  id: string;
  seq: number;
  duplicate: boolean;
}

/** A committed answer, as a webhook receives it. */
export interface Reply extends Extras {
  id: string;
  turn: string;
  conversation: string;
  seq: number;
  text: string;
  answers: string[];
  overtaken: boolean;
  truncated?: boolean;
  failed?: boolean;
  metadata?: unknown;
  role?: Say["role"];
  author?: string;
  /** Which part this is, from 1, if the webhook has asked for parts. `id` is then the part's own. */
  part?: number;
  parts?: number;
}

/** What is happening in a conversation now. It has further fields, which depend on `event`. */
export interface LiveEvent {
  event: string;
  at: string;
  [field: string]: unknown;
}

/** One thing that was said, as an agent is shown it. */
export interface Line extends Omit<Message, "context" | "staff" | "pause"> {
  id: string;
  role: "user" | "assistant" | "staff";
  /** What the agent's answer had as its `memory`. */
  memory?: unknown;
}

/** Why the gate has refused a write. A model can be given `detail` as it is. */
export interface Refusal {
  detail: string;
  path: string;
  reason: string;
  version?: number;
  diff?: string;
}

/** What turngate sends an agent for each draft. */
export interface TurnRequest {
  id: string;
  draft: string;
  attempt: number;
  /** How many earlier drafts of this turn were discarded. */
  discarded: number;
  conversation: string;
  system?: string;
  history: Line[];
  pending: Line[];
  more_pending: boolean;
  /** The pending messages as one text. */
  text: string;
  state?: unknown;
  wake?: { note: string };
  refusal?: Refusal;
  /** What the last turn did, if it ended without a reply. */
  previous?: { result: string; claimed: boolean; notes: string[]; messages: Line[]; refusal?: Refusal };
}

/** One write of a commit. It has the fields of the gate's operation that `op` names. */
export interface Write {
  op: "create" | "put" | "append" | "edit" | "patch" | "delete" | "move" | "revert";
  path: string;
  [field: string]: unknown;
}

/** What is committed together with a reply, or not at all. */
export interface Effects {
  state?: unknown;
  commit?: { writes?: Write[]; depends_on?: { path: string; version: number }[]; agent?: string };
  pause?: { for?: Duration };
  wake?: { after: Duration; note?: string };
}

/** An agent's answer. An empty text ends the turn without a reply. */
export interface Answer extends Extras {
  text: string;
  /** Any JSON of up to 256 KiB. It comes back on this reply's line of the history. */
  memory?: unknown;
  effects?: Effects;
  /** `cached` is the part of `input` that the provider read from its cache. */
  usage?: { input: number; output: number; cached?: number };
  truncated?: boolean;
}

/** One version of a text document. */
export interface Document {
  path: string;
  version: number;
  content: string;
  /** The documents that it was committed from and that have changed since. Absent if there are none. */
  stale?: string[];
}
