import type { Logger } from "chat";
import type { Client } from "../client.js";
import { conversationOf, type Thread } from "./thread.js";
import { traitsOf } from "./traits.js";

/** How often the sign is renewed. A service shows it for five seconds or more. */
const RENEW_MS = 4000;
/** How long a conversation is followed after its last message. A live event can be lost, so this ends the sign too. */
const FOLLOW_MS = 2 * 60_000;
const ENDS = ["replied", "silent", "failed", "withdrawn", "stopped", "taken_over"];

interface Sign {
  expiry: NodeJS.Timeout;
  renewal?: NodeJS.Timeout;
}

/** Shows the typing sign while turngate's model writes, and so never during a pause. */
export class TypingSigns {
  readonly #signs = new Map<string, Sign>();

  constructor(
    private readonly client: Client,
    private readonly logger: Logger,
  ) {}

  /** Follows a thread's live events, because a message is about to start a turn there. */
  expect(thread: Thread): void {
    if (!traitsOf(thread.adapter).typing) return;
    const sign = this.#signs.get(conversationOf(thread));
    if (sign) sign.expiry.refresh();
    else void this.#follow(thread);
  }

  /** Stops renewing a conversation's sign. */
  hide(conversation: string): void {
    const sign = this.#signs.get(conversation);
    if (!sign) return;
    clearInterval(sign.renewal);
    sign.renewal = undefined;
  }

  async #follow(thread: Thread): Promise<void> {
    const conversation = conversationOf(thread);
    const expired = new AbortController();
    const sign: Sign = { expiry: setTimeout(() => expired.abort(), FOLLOW_MS).unref() };
    this.#signs.set(conversation, sign);
    try {
      for await (const { event, overtaken } of this.client.events(conversation, expired.signal)) {
        if (ENDS.includes(event) && !overtaken) break;
        if (event !== "generating" || sign.renewal) continue;
        sign.renewal = setInterval(() => this.#show(thread), RENEW_MS).unref();
        void this.#show(thread);
      }
    } catch (error) {
      this.logger.debug("The live events have ended.", error);
    }
    this.hide(conversation);
    clearTimeout(sign.expiry);
    this.#signs.delete(conversation);
  }

  async #show(thread: Thread): Promise<void> {
    try {
      await thread.adapter.startTyping(thread.id);
    } catch (error) {
      this.logger.debug("The typing sign has failed.", error);
      this.hide(conversationOf(thread));
    }
  }
}
