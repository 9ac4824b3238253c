import { createHash } from "node:crypto";
import type { Adapter } from "chat";

/** The most bytes that turngate takes in an id. */
const ID_BYTES = 256;

/** A place on a service where people write. Each is one conversation. */
export interface Thread {
  adapter: Adapter;
  /** The SDK's id, which begins with the adapter's name and a colon. */
  id: string;
}

/** Returns a thread's or a message's id, or a digest of it if turngate would find it too long, as with Teams. */
export function shortId(adapter: Adapter, id: string): string {
  return Buffer.byteLength(id) <= ID_BYTES ? id : `${adapter.name}:~${digest(id)}`;
}

export function conversationOf(thread: Thread): string {
  return shortId(thread.adapter, thread.id);
}

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("base64url");
}
