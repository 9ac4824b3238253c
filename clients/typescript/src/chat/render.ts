import {
  Actions,
  type Adapter,
  type AdapterPostableMessage,
  Button,
  Card,
  CardText,
  type Content,
  parseMarkdown,
  toPlainText,
  walkAst,
} from "chat";
import type { Attachment, Button as Choice, Reply } from "../protocol.js";
import { traitsOf } from "./traits.js";

/** It shows nothing, and keeps a service from reading the characters around it as one sign. */
const JOINER = "\u2060";
/** What mentions someone wherever it stands, and the SDK's placeholder, from which a mention could be put together. */
const EXPLICIT = /@(?=everyone|here)|<(?=@|users\/|at[\s>]|!(?:channel|here|everyone|group|subteam))|\{(?=\{emoji:)/gi;
/** An at sign that could begin a name, and one before a user's number. Each matches a URL too, so as to pass over it. */
const BEFORE_NAME = /https?:\/\/[^\s<>`]+|(?<![a-z\d])@(?![\s\u2060])/gi;
const BEFORE_NUMBER = /https?:\/\/[^\s<>`]+|(?<![a-z\d])@(?=\d)/gi;

/** One message of a reply. */
export interface Step {
  name: string;
  message: AdapterPostableMessage;
  /** Its text, if it is only that. */
  words?: string;
  /** What goes in its place if the service refuses it. */
  instead?: Step[];
}

/** Returns the header with which turngate is asked for parts that suit an adapter. */
export function partsFor(adapter: Adapter): string {
  const { markdown, size } = traitsOf(adapter);
  // Rendering makes Markdown a little longer, and turngate cuts at better places than `fit` does.
  return markdown ? `markdown; size=${Math.floor(size * 0.9)}` : `plain; size=${size}`;
}

/** Returns the messages that carry a part: its text, then each file, then its buttons. */
export function stepsOf(adapter: Adapter, { text, attachments = [], buttons = [] }: Reply): Step[] {
  return [
    ...(traitsOf(adapter).markdown ? markdownSteps(adapter, text) : plainSteps(adapter, "text", text)),
    ...attachments.flatMap((file, index) => fileSteps(adapter, `file${index}`, file)),
    ...buttonSteps(adapter, buttons),
  ];
}

/** Renders Markdown here and not in the adapter's send, so that the result can be measured. Code keeps its at signs. */
function markdownSteps(adapter: Adapter, text: string): Step[] {
  const tree = walkAst(parseMarkdown(text), showable);
  const raw = defuse(adapter.renderFormatted(tree), BEFORE_NUMBER);
  if (raw.trim() && fits(adapter, raw)) return [{ name: "text.0", message: { raw }, words: text }];
  return plainSteps(adapter, "text", raw.trim() ? raw : text);
}

/** Defuses a node's words, and replaces a node that the adapters would drop or garble. */
function showable(node: Content): Content {
  const words = (value: string): Content & { type: "text" } => ({ type: "text", value: defuse(value) });
  switch (node.type) {
    case "text":
    case "html":
      return words(node.value);
    case "image":
      return { type: "link", url: node.url, children: [words(node.alt || node.url)] };
    case "imageReference":
      return words(`${node.alt} [${node.label}]`);
    case "definition":
      return { type: "paragraph", children: [words(`[${node.label}]: ${node.url}`)] };
    case "link":
      return node.url === `mailto:${toPlainText({ type: "root", children: [node] })}`
        ? words(node.url.slice("mailto:".length))
        : node;
    default:
      return node;
  }
}

function plainSteps(adapter: Adapter, name: string, text: string): Step[] {
  return fit(adapter, text).map((raw, index) => ({ name: `${name}.${index}`, message: { raw }, words: raw }));
}

function fileSteps(
  adapter: Adapter,
  name: string,
  { type, name: filename = "file", url, data = "" }: Attachment,
): Step[] {
  const instead = plainSteps(adapter, name, url ? `${filename}: ${url}` : `[a file could not be sent: ${filename}]`);
  if (!traitsOf(adapter).files?.includes(url ? "url" : "data")) return instead;
  const kind = (["image", "audio", "video"] as const).find((kind) => type.startsWith(`${kind}/`)) ?? "file";
  const message: AdapterPostableMessage = url
    ? { raw: "", attachments: [{ type: kind, mimeType: type, name: filename, url }] }
    : { raw: "", files: [{ mimeType: type, filename, data: Buffer.from(data, "base64") }] };
  return [{ name, message, instead }];
}

function buttonSteps(adapter: Adapter, buttons: Choice[]): Step[] {
  const list = buttons.map(({ title }) => `• ${title}`).join("\n");
  const instead = plainSteps(adapter, "buttons", list);
  const { count = 0, title: longest = 0 } = traitsOf(adapter).buttons ?? {};
  if (buttons.length === 0 || buttons.length > count || buttons.some(({ title }) => title.length > longest))
    return instead;
  const actions = Actions(buttons.map(({ id, title }) => Button({ id, label: defuse(title) })));
  // Some services refuse a card without words.
  return [{ name: "buttons", message: { card: Card({ children: [CardText(defuse(list)), actions] }) }, instead }];
}

/** Keeps a text from mentioning anyone. */
function defuse(text: string, bare = BEFORE_NAME): string {
  return text
    .replace(bare, (match) => (match === "@" ? `@${JOINER}` : match.replace(/@(?=everyone|here)/gi, "%40")))
    .replace(EXPLICIT, `$&${JOINER}`);
}

function fits(adapter: Adapter, text: string): boolean {
  const { size, countsBytes } = traitsOf(adapter);
  return (countsBytes ? Buffer.byteLength(text) : text.length) <= size;
}

/** Halves a text until each piece fits in a message and mentions nobody. */
function fit(adapter: Adapter, text: string): string[] {
  if (!text.trim()) return [];
  const harmless = traitsOf(adapter).noMentions ? text : defuse(text);
  if (fits(adapter, harmless)) return [harmless];
  const characters = [...text];
  const half = characters.slice(0, characters.length / 2).join("");
  const breaks = ["\n", " "].map((space) => half.lastIndexOf(space) + 1);
  const cut = breaks.find((at) => at > half.length / 2) ?? half.length;
  return [...fit(adapter, text.slice(0, cut)), ...fit(adapter, text.slice(cut))];
}
