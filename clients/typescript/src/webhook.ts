import { createHmac, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { Reply } from "./protocol.js";

/** How far a post's timestamp may be from this machine's clock. It limits how long a copy can be replayed. */
const TOLERANCE_SECONDS = 5 * 60;

/** The error of a post that turngate has not signed, or not lately. */
export class SignatureError extends Error {
  override readonly name = "SignatureError";
}

/**
 * Checks the signature of a reply or an event, and returns its JSON. The body must be as it was received, not parsed.
 * The default secret is `TURNGATE_WEBHOOK_SECRET`.
 */
export function verifyWebhook<Payload = Reply>(
  body: string | Uint8Array,
  headers: Headers | IncomingHttpHeaders,
  secret: string | undefined = process.env.TURNGATE_WEBHOOK_SECRET,
): Payload {
  const key = Buffer.from(secret?.replace(/^whsec_/, "") ?? "", "base64");
  if (key.length === 0) throw new TypeError("There is no secret to check with. Set TURNGATE_WEBHOOK_SECRET.");

  const timestamp = header(headers, "webhook-timestamp");
  const hmac = createHmac("sha256", key)
    .update(`${header(headers, "webhook-id")}.${timestamp}.`)
    .update(body);
  const wanted = Buffer.from(`v1,${hmac.digest("base64")}`);
  const signatures = header(headers, "webhook-signature")
    .split(" ")
    .map((signature) => Buffer.from(signature));
  if (!signatures.some((given) => given.length === wanted.length && timingSafeEqual(given, wanted))) {
    throw new SignatureError("The signature does not match the body and the secret.");
  }
  const isRecent = Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS;
  if (!isRecent) throw new SignatureError("The timestamp is more than five minutes from this machine's clock.");
  return JSON.parse(Buffer.from(body).toString());
}

function header(headers: Headers | IncomingHttpHeaders, name: string): string {
  const value = typeof headers.get === "function" ? headers.get(name) : (headers as IncomingHttpHeaders)[name];
  if (typeof value !== "string") throw new SignatureError(`The header ${name} is missing.`);
  return value;
}
