import { type Logger, type Message, type Attachment as ServiceFile, walkAst } from "chat";
import { backOff } from "../client.js";
import type { Attachment } from "../protocol.js";
import { within } from "./within.js";

// turngate's limits. A message beyond one would be refused whole.
const TEXT_BYTES = 64 << 10;
const QUOTE_BYTES = 2 << 10;
export const NAME_BYTES = 128;
const FILES = 10;
const FILES_BYTES = 25 << 20;

const DOWNLOADS = 3;
const DOWNLOAD_MS = 30_000;

/** Returns what the model reads of a message: its words, the targets of its links, and what it replies to. */
export function textOf({ text, formatted, replyTo, attachments }: Message): string {
  const words = [text];
  if (replyTo?.text) words.unshift(`[replying to: ${clip(replyTo.text, QUOTE_BYTES)}]`);
  walkAst(structuredClone(formatted), (node) => {
    const isHidden = node.type === "link" && !text.includes(node.url.replace(/^(mailto:|http:\/\/)/, ""));
    if (isHidden) words.push(`[link: ${node.url}]`);
    return node;
  });
  if (attachments.length > FILES) words.push(`[${attachments.length - FILES} more files are left out]`);
  return clip(words.join(" ").trim(), TEXT_BYTES);
}

/** Downloads a message's files through its adapter. One that is too large or cannot be had keeps only its name. */
export async function filesOf(message: Message, logger: Logger): Promise<Attachment[]> {
  const files: Attachment[] = [];
  let room = FILES_BYTES;
  for (const file of message.attachments.slice(0, FILES)) {
    const type = clip(file.mimeType || "application/octet-stream", NAME_BYTES);
    const named = { type, name: file.name && clip(file.name, NAME_BYTES) };
    try {
      const bytes = (file.size ?? 0) <= room ? await within(DOWNLOAD_MS, "Its download", download(file)) : undefined;
      if (!bytes || bytes.length > room) throw new Error("It is too large.");
      room -= bytes.length;
      files.push({ ...named, data: bytes.toString("base64") });
    } catch (error) {
      logger.warn(`A file of message ${message.id} goes without its content: ${error}`);
      files.push(named);
    }
  }
  return files;
}

async function download(file: ServiceFile): Promise<Buffer> {
  if (file.data) return Buffer.from(await new Blob([file.data as Blob]).arrayBuffer());
  if (!file.fetchData) throw new Error("The adapter cannot download it.");
  for (let attempt = 1; ; attempt++) {
    try {
      return Buffer.from(new Uint8Array(await file.fetchData()));
    } catch (error) {
      if (attempt === DOWNLOADS) throw error;
    }
    await backOff(attempt, 500);
  }
}

/** Shortens a text to a number of bytes, and marks the cut. */
export function clip(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(bytes - Buffer.byteLength("…")));
  return `${text.slice(0, read)}…`;
}
