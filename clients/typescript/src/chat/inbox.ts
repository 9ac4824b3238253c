import type { ActionEvent, Author, Logger, Message, MessageDeletedEvent, ReactionEvent } from "chat";
import { backOff, type Client, hasStatus, TurngateError } from "../client.js";
import type { Message as Input } from "../protocol.js";
import { clip, filesOf, NAME_BYTES, textOf } from "./content.js";
import type { Ledger, Posted } from "./ledger.js";
import { quoteOf } from "./question.js";
import { Queues } from "./queues.js";
import { conversationOf, digest, shortId, type Thread } from "./thread.js";
import type { TypingSigns } from "./typing.js";

/** How long an event is offered to a turngate that is away. Some services never repeat one. */
const RETRY_MS = 10 * 60_000;
/** How long after its message an edit or a delete may still have overtaken it. */
const OVERTAKE_MS = 5 * 60_000;
/** How long a person who has addressed the bot needs no further mention, in a thread and elsewhere in a group. */
const FOLLOW_UP_MS = { thread: 24 * 60 * 60_000, channel: 15_000 };

interface Uses {
  client: Client;
  ledger: Ledger;
  /** The sends of each conversation. */
  sends: Queues;
  signs: TypingSigns;
  logger: Logger;
  userName: string;
  staff: string[];
}

/** Stores the adapters' events in turngate. Each has an id that is the same in a repeat, so turngate keeps it once. */
export class Inbox {
  readonly #queues = new Queues();

  constructor(private readonly uses: Uses) {}

  /** Stores a message or an edit. Some adapters give a function, which reads the message. */
  message(thread: Thread, given: Message | (() => Promise<Message>), isEdit = false): Promise<void> {
    return this.#inOrder(thread, async () => {
      const message = typeof given === "function" ? await given() : given;
      if (message.author.isMe || message.author.isSystem) return;
      if (!isEdit && !message.metadata.edited) return this.#store(thread, message);
      if ((await this.#edit(thread, message)) || (isEdit && !isRecent(message))) return;
      // The edit has overtaken its message, and stands in for it. The original is a duplicate when it comes.
      await this.#store(thread, message);
      await this.#edit(thread, message);
    });
  }

  delete(thread: Thread, deletion: Pick<MessageDeletedEvent, "messageId" | "previousMessage">): Promise<void> {
    const { client } = this.uses;
    const { messageId, previousMessage: previous } = deletion;
    const [conversation, id] = [conversationOf(thread), shortId(thread.adapter, messageId)];
    const remove = async () => {
      if ((await found(client.delete(conversation, id))) || (previous && !isRecent(previous))) return;
      // The delete may have overtaken its message, so a stand-in takes the id.
      await unlessErased(client.send(conversation, { id, text: "[deleted]", context: true }));
      await found(client.delete(conversation, id));
    };
    return this.#inOrder(thread, () => persist(remove));
  }

  /** Stores a tap as a message with the button's title. */
  tap(thread: Thread, tap: Pick<ActionEvent, "actionId" | "messageId" | "raw" | "user">): Promise<void> {
    return this.#inOrder(thread, async () => {
      const title = await persist(() => this.#titleOf(thread, tap));
      // The SDK gives a tap no id. A repeat has the same payload, and a second tap has another.
      const id = `tap:${digest(JSON.stringify(tap.raw))}`;
      await this.#send(thread, tap.user, { id, text: title ?? tap.actionId, button: tap.actionId });
    });
  }

  /** Stores a 👍 on the bot's open question as a message, and deletes that if it is taken back before its answer. */
  reaction(thread: Thread, reaction: Omit<ReactionEvent, "adapter" | "thread">): Promise<void> {
    const { client, ledger } = this.uses;
    const { user, messageId } = reaction;
    const react = async () => {
      const posted = await this.#posted(thread, messageId);
      if (!posted?.question || (await ledger.isSettled(thread, posted, user.userId))) return;
      if (this.#isStaff(thread, user) && digest(user.userId) !== posted.user) return;
      // The SDK gives a reaction no id. A repeat must have the same one, and a 👍 that is put back a new one.
      const removals = await ledger.removals(thread, messageId, user.userId);
      const id = `thumb:${digest(JSON.stringify([messageId, user.userId, removals]))}`;
      if (reaction.added) {
        const text = (await client.reply(conversationOf(thread), posted.seq))?.text;
        if (text) await this.#send(thread, user, { id, text: `[replying to: ${quoteOf(text, posted.question)}] 👍` });
        return;
      }
      const wasStored = await found(client.delete(conversationOf(thread), id));
      if (wasStored) await ledger.setRemovals(thread, messageId, user.userId, removals + 1);
    };
    return isThumbsUp(reaction) && !user.isMe ? this.#inOrder(thread, () => persist(react)) : Promise.resolve();
  }

  /** Reports that a message which a service had accepted has failed. */
  async bounce(thread: Thread, messageId: string, why: string): Promise<void> {
    const { client } = this.uses;
    const posted = await persist(() => this.#posted(thread, messageId));
    if (!posted) return;
    await persist(() => found(client.bounce(conversationOf(thread), posted.id, why)));
  }

  /** Not every adapter says which message was tapped, and then the newest button with that id counts. */
  async #titleOf(thread: Thread, tap: Pick<ActionEvent, "actionId" | "messageId">): Promise<string | undefined> {
    const { client, ledger } = this.uses;
    const seq = (await this.#posted(thread, tap.messageId))?.seq ?? (await ledger.lastWith(thread, tap.actionId));
    const reply = seq ? await client.reply(conversationOf(thread), seq) : undefined;
    return reply?.buttons?.find(({ id }) => id === tap.actionId)?.title;
  }

  /** Finds a message of the bot's. News of one can overtake the answer to its send, so it waits for sends under way. */
  async #posted(thread: Thread, messageId: string): Promise<Posted | null> {
    const { ledger, sends } = this.uses;
    const read = () => ledger.posted(thread, messageId);
    return (await read()) ?? sends.run(conversationOf(thread), read);
  }

  /** Keeps a message from overtaking one whose files are still being downloaded, and an edit its message. */
  #inOrder(thread: Thread, store: () => Promise<void>): Promise<void> {
    return this.#queues.run(thread.id, store);
  }

  async #store(thread: Thread, message: Message): Promise<void> {
    const role = await persist(() => this.#roleOf(thread, message));
    const text = textOf(message);
    const attachments = await filesOf(message, this.uses.logger);
    const isEmpty = !text && attachments.length === 0;
    if (isEmpty && (role.context || role.staff)) return;
    await this.#send(thread, message.author, {
      id: shortId(thread.adapter, message.id),
      text: isEmpty ? "[unsupported content]" : text,
      written: message.metadata.dateSent.toJSON(),
      attachments,
      ...role,
    });
  }

  /** Stores an edit, and reports whether turngate knew its message. */
  #edit(thread: Thread, message: Message): Promise<boolean> {
    const id = shortId(thread.adapter, message.id);
    const text = textOf(message) || "[no text]"; // turngate takes no edit without one.
    const written = message.metadata.editedAt?.toJSON();
    return persist(() => found(this.uses.client.edit(conversationOf(thread), id, text, written)));
  }

  async #send(thread: Thread, { userId, userName, fullName, isBot }: Author, input: Input): Promise<void> {
    const { client, ledger, signs } = this.uses;
    const author = isPrivate(thread) ? undefined : clip(fullName || userName || userId, NAME_BYTES);
    const metadata = { adapter: thread.adapter.name, user: userId, bot: isBot === true };
    if (!input.context && !input.staff) signs.expect(thread);
    await persist(async () => unlessErased(client.send(await ledger.enrol(thread), { ...input, author, metadata })));
  }

  /** Decides whether a message asks for a reply, is a staff reply, or is only context. */
  async #roleOf(thread: Thread, message: Message): Promise<Pick<Input, "context" | "staff" | "pause">> {
    if (isPrivate(thread)) return {};
    const { ledger, userName } = this.uses;
    const { adapter } = thread;
    const { userId, isBot } = message.author;
    const isStaff = this.#isStaff(thread, message.author);
    const mayFollowUp = isBot !== true && !isStaff;
    const names = [adapter.userName, adapter.botUserId, userName];
    const isAddressed = message.replyTo?.author.isMe || (message.isMention ?? mentions(message.text, names));
    const isFollowUp = mayFollowUp && !/(?<!\w)@\S/.test(message.text) && (await ledger.isPartner(thread, userId));

    if (isAddressed || isFollowUp) {
      const place = adapter.channelIdFromThreadId(thread.id) === thread.id ? "channel" : "thread";
      // In a channel only a mention starts the time, or one who goes on talking to others would never be left alone.
      if (isAddressed || place === "thread") await ledger.setPartner(thread, userId, FOLLOW_UP_MS[place]);
      return {};
    }
    await ledger.clearPartner(thread);
    return isStaff ? { staff: true, pause: true } : { context: true };
  }

  #isStaff(thread: Thread, { userId }: Author): boolean {
    return !isPrivate(thread) && this.uses.staff.includes(`${thread.adapter.name}:${userId}`);
  }
}

function isPrivate({ adapter, id }: Thread): boolean {
  return adapter.isDM?.(id) ?? false;
}

function isRecent(message: Message): boolean {
  return Date.now() - message.metadata.dateSent.getTime() <= OVERTAKE_MS;
}

function mentions(text: string, names: (string | undefined)[]): boolean {
  const patterns = names.flatMap((name) => (name ? name.replace(/[^\w]/g, "\\$&") : []));
  return new RegExp(`(?<!\\w)@!?(?:${patterns.join("|")})(?![\\w-])`, "i").test(text);
}

/** Reports whether a reaction is a 👍 of any skin tone. */
function isThumbsUp({ emoji, rawEmoji }: Pick<ReactionEvent, "emoji" | "rawEmoji">): boolean {
  return emoji.name === "thumbs_up" || /^(?:👍|\+1::|thumbsup::)/.test(rawEmoji);
}

/** Waits for a request, and reports whether turngate knew the message or reply that it names. */
async function found(request: Promise<void>): Promise<boolean> {
  try {
    await request;
    return true;
  } catch (error) {
    if (hasStatus(error, 404)) return false;
    throw error;
  }
}

/** Waits for a message to be stored. The repeat of one that has been erased is refused, and that is no failure. */
async function unlessErased(request: Promise<unknown>): Promise<void> {
  try {
    await request;
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
  }
}

/** Repeats a request while turngate or the state is unavailable. */
async function persist<Result>(request: () => Promise<Result>): Promise<Result> {
  const deadline = Date.now() + RETRY_MS;
  for (let attempt = 1; ; attempt++) {
    try {
      return await request();
    } catch (error) {
      const isRefused = error instanceof TurngateError && error.status < 500 && error.status !== 429;
      if (isRefused || Date.now() > deadline) throw error;
    }
    await backOff(attempt, 250);
  }
}
