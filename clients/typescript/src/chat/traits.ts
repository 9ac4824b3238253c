import type { Adapter } from "chat";

/** What an adapter can send. The SDK does not say, and cuts or drops what is too much without an error. */
export interface Traits {
  /** The longest message, in UTF-16 code units. */
  size: number;
  /** `size` is in bytes of UTF-8 instead. */
  countsBytes?: boolean;
  /** The service shows what the adapter renders from Markdown. */
  markdown?: boolean;
  /** No text can mention anyone. */
  noMentions?: boolean;
  /** How many buttons a message can have, and how long a title can be. */
  buttons?: { count: number; title: number };
  /** The forms in which it takes a file. */
  files?: ("data" | "url")[];
  typing?: boolean;
}

const roomy = { count: 10, title: 64 };
const tight = { count: 3, title: 20 };

const known = new Map<string, Traits>([
  ["discord", { size: 2000, markdown: true, buttons: roomy, files: ["data"], typing: true }],
  ["gchat", { size: 4000, markdown: true, buttons: roomy }],
  ["github", { size: 60_000, markdown: true }],
  ["instagram", { size: 1000, countsBytes: true, buttons: tight, files: ["data", "url"], typing: true }],
  ["linear", { size: 10_000, markdown: true }],
  ["messenger", { size: 2000, buttons: tight, typing: true }],
  ["notion", { size: 1900 }],
  ["slack", { size: 3000, buttons: roomy, files: ["data"], typing: true }],
  ["teams", { size: 6000, markdown: true, buttons: roomy, files: ["data"], typing: true }],
  ["telegram", { size: 4096, buttons: roomy, files: ["data"], typing: true }],
  ["twilio", { size: 1600, noMentions: true, files: ["url"] }],
  ["whatsapp", { size: 4096, markdown: true, buttons: tight, files: ["data", "url"], typing: true }],
  ["x", { size: 280, countsBytes: true }],
]);

/** Returns an adapter's traits. One that is not known gets short messages of plain text. */
export function traitsOf(adapter: Adapter): Traits {
  return known.get(adapter.name) ?? { size: 1000, countsBytes: true, typing: true };
}
