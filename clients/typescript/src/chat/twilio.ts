import type { Adapter } from "chat";
import type { Inbox } from "./inbox.js";

/**
 * Takes from a webhook what Twilio's adapter has verified and then ignored: a report that a message has failed, and a
 * picture or a voice note without words, which it mistakes for such a report.
 */
export async function readTwilioForm(adapter: Adapter, body: Buffer, inbox: Inbox): Promise<void> {
  const raw = new URLSearchParams(body.toString());
  const { From: from, To: to, MessageSid: messageSid, ...form } = Object.fromEntries(raw);
  const status = form.MessageStatus ?? form.SmsStatus;

  if (status === "failed" || status === "undelivered") {
    const why = `Twilio reports it as ${status}, with the error ${form.ErrorCode ?? "left out"}`;
    await inbox.bounce({ adapter, id: adapter.encodeThreadId({ sender: from, recipient: to }) }, messageSid, why);
  }
  if (status === "received" && !form.Body && form.MediaUrl0) {
    const media = [];
    for (let n = 0; form[`MediaUrl${n}`]; n++) {
      media.push({ url: form[`MediaUrl${n}`], contentType: form[`MediaContentType${n}`] });
    }
    const message = adapter.parseMessage({ kind: "text", body: "", from, to, messageSid, media, raw });
    await inbox.message({ adapter, id: message.threadId }, message);
  }
}
