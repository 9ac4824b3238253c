// The adapter for the AI SDK. The framework keeps no memory of its own here: each run is given the chat as it now
// reads, and the tool calls behind each reply, which turngate has committed with that reply as its `memory`.
import type { FilePart, ModelMessage, TextStreamPart, ToolResultPart, ToolSet } from "ai";
import type { Respond } from "./agent.js";
import type { Answer, Line, TurnRequest } from "./protocol.js";

/** The most that turngate takes as one answer's memory. */
const MEMORY_BYTES = 256 * 1024;
/** The formats that model APIs have in common. */
const IMAGE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"];

type Awaitable<T> = T | PromiseLike<T>;

/** What the adapter reads of the result of `generateText`, `streamText` or an agent's run. */
export interface Result {
  steps: Awaitable<{ text: string; finishReason: string }[]>;
  totalUsage: Awaitable<{
    inputTokens?: number;
    outputTokens?: number;
    inputTokenDetails?: { cacheReadTokens?: number };
  }>;
  /** Version 6 has the messages of all steps in `response`, and version 7 in `responseMessages`. */
  response: Awaitable<{ messages: ModelMessage[] }>;
  responseMessages?: Awaitable<ModelMessage[]>;
}

/** A `ToolLoopAgent`, or anything else that streams an answer to messages. */
export interface StreamingAgent<Tools extends ToolSet> {
  stream(call: {
    messages: ModelMessage[];
    abortSignal: AbortSignal;
  }): Awaitable<Result & { fullStream: AsyncIterable<TextStreamPart<Tools>> }>;
}

/** Makes an AI SDK agent into a function for `agent()`, with memory, cancellation and previews. */
export function adapt<Tools extends ToolSet>(sdkAgent: StreamingAgent<Tools>): Respond {
  return async (turn) => {
    const result = await sdkAgent.stream({ messages: toMessages(turn), abortSignal: turn.signal });
    for await (const part of result.fullStream) {
      if (part.type === "text-delta") turn.preview(part.text);
      if (part.type === "error") throw part.error;
      if (part.type === "abort") throw new Error(`The run was aborted: ${part.reason}`);
    }
    return toAnswer(result);
  };
}

/** Returns a turn's history and pending messages as the AI SDK's `messages`. */
export function toMessages(turn: TurnRequest): ModelMessage[] {
  const text = [...notices(turn), turn.text].join("\n");
  const images = turn.pending.flatMap(imagesOf);
  const pending: ModelMessage = {
    role: "user",
    content: images.length > 0 ? [...images, { type: "text", text }] : text,
  };
  const messages = joinRuns([...turn.history.flatMap(messagesOf), pending]);
  // Many chat templates refuse a conversation that the assistant begins.
  if (messages[0].role !== "user") messages.unshift({ role: "user", content: "[The conversation begins.]" });
  return messages;
}

/** Returns a run's result as an answer. Its text is all that the model said, and its memory has the tool calls. */
export async function toAnswer(result: Result): Promise<Answer> {
  const steps = await result.steps;
  const messages = (await result.responseMessages) ?? (await result.response).messages;
  const { inputTokens = 0, outputTokens = 0, inputTokenDetails } = await result.totalUsage;
  const text = steps.flatMap((step) => step.text || []).join("\n\n");
  const finishReason = steps.at(-1)?.finishReason;

  const parts = messages.flatMap(partsOf);
  const calls = parts.filter((part) => part.type === "tool-call");
  const results = new Set(parts.flatMap((part) => (part.type === "tool-result" ? part.toolCallId : [])));
  // A call without a result in the memory would have every later prompt refused.
  const open = calls.find((call) => !results.has(call.toolCallId));
  if (open) throw new Error(`The call of ${open.toolName} has no result. A tool needs an execute, and no approval.`);
  if (text === "" && finishReason !== "stop") {
    throw new Error(`The run ended before the model had said anything. Its finish reason is ${finishReason}.`);
  }
  return {
    text,
    memory: calls.length > 0 ? withinLimit(messages) : undefined,
    usage: { input: inputTokens, output: outputTokens, cached: inputTokenDetails?.cacheReadTokens },
    truncated: finishReason === "length",
  };
}

function messagesOf(line: Line): ModelMessage[] {
  if (isMessages(line.memory)) return line.memory;
  const files = (line.attachments ?? []).map((file) => `[attached: ${file.name ?? file.type}]`);
  const text = [...files, line.text].join(" ").trim();
  if (text === "") return [];
  // The author stands before every line, so that nobody can write a line in another's name.
  const author = line.role === "staff" ? `${line.author ?? ""} (staff)`.trim() : line.author;
  const content = author ? text.replace(/^/gm, () => `${author}: `) : text;
  return [{ role: line.role === "user" ? "user" : "assistant", content }];
}

/** Tells this adapter's memory from what another agent may have left in the same conversation. */
function isMessages(memory: unknown): memory is ModelMessage[] {
  const isMessage = (item: ModelMessage): boolean =>
    (item?.role === "assistant" || item?.role === "tool") && Array.isArray(item.content);
  return Array.isArray(memory) && memory.length > 0 && memory.every(isMessage);
}

/** Joins texts of one side that follow each other, so that a burst reads in the history as it did when it was new. */
function joinRuns(messages: ModelMessage[]): ModelMessage[] {
  const joined: ModelMessage[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (last?.role === message.role && typeof last.content === "string" && typeof message.content === "string") {
      last.content += `\n${message.content}`;
    } else {
      joined.push({ ...message });
    }
  }
  return joined;
}

/** Says what the model must know beside the chat: what a run that broke off may have done, and what was refused. */
function notices({ previous, refusal = previous?.refusal }: TurnRequest): string[] {
  const lines: string[] = [];
  if (previous?.claimed) {
    // The messages of a turn that failed are not in the history.
    const asked = JSON.stringify((previous.messages ?? []).map((message) => message.text));
    const notes = JSON.stringify(previous.notes ?? []);
    lines.push(
      `[Your run for ${asked} ended without a reply. It may have done ${notes}. Check before you repeat that.]`,
    );
  }
  if (refusal) lines.push(`[Your last answer was not sent: ${refusal.detail}]`);
  return lines;
}

function imagesOf(line: Line): FilePart[] {
  return (line.attachments ?? []).flatMap(({ type, data, url }) => {
    const source = data ?? url;
    return source && IMAGE_TYPES.includes(type) ? { type: "file" as const, mediaType: type, data: source } : [];
  });
}

function partsOf(message: ModelMessage): Exclude<ModelMessage["content"], string>[number][] {
  return typeof message.content === "string" ? [] : message.content;
}

/**
 * Leaves out the largest tool results until the messages fit, because a memory over the limit would fail a turn whose
 * tools have run. If that is not enough, the reply is remembered by its text alone.
 */
function withinLimit(messages: ModelMessage[]): ModelMessage[] | undefined {
  const bytes = (json: unknown): number => Buffer.byteLength(JSON.stringify(json));
  const omitted: ToolResultPart["output"] = { type: "text", value: "[This result was too large to remember.]" };
  const memory: ModelMessage[] = JSON.parse(JSON.stringify(messages));
  const results = memory.flatMap(partsOf).filter((part) => part.type === "tool-result");
  let excess = bytes(memory) - MEMORY_BYTES;
  for (const result of results.sort((a, b) => bytes(b.output) - bytes(a.output))) {
    if (excess <= 0) break;
    excess -= bytes(result.output) - bytes(omitted);
    result.output = omitted;
  }
  return excess <= 0 ? memory : undefined;
}
