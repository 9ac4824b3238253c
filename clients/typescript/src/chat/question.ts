import type { Reply } from "../protocol.js";
import { digest } from "./thread.js";

/** How much of a question's end is quoted to the model, in characters. */
const QUOTE = 500;
/** The question marks of several scripts. Greek's is typed as a semicolon, and one before a letter is part of a URL. */
const QUESTION_MARK = /\?(?![a-z\d%&=/#]|_\w)|[？﹖؟՞፧⁇⁈⁉‽❓❔\u037e]|\p{Script=Greek}[\p{M}*_)»]*;/giu;
const CODE = /```[\s\S]*?```|`[^`\n]*`/g;

/** Returns a tag for the last question in one message of a reply, if the bot asks any. It is too short to give away words. */
export function questionIn(reply: Reply, words: string): string | undefined {
  const end = questionEnds(words).at(-1);
  return reply.role === "staff" || reply.failed || end === undefined ? undefined : tagAt(words, end);
}

/** Returns a short reply whole, and of a long one what leads up to the question with a tag. */
export function quoteOf(text: string, tag: string): string {
  if (text.length <= QUOTE) return text;
  const ends = questionEnds(text);
  const characters = [...text.slice(0, ends.findLast((end) => tagAt(text, end) === tag) ?? ends.at(-1))];
  return (characters.length > QUOTE ? "…" : "") + characters.slice(-QUOTE).join("");
}

function questionEnds(text: string): number[] {
  const prose = text.replace(CODE, (code) => "x".repeat(code.length));
  return [...prose.matchAll(QUESTION_MARK)].map((mark) => mark.index + mark[0].length);
}

/** Goes by a question's last letters alone, since those are the same with its markup and without. */
function tagAt(text: string, end: number): string {
  const letters = text.slice(Math.max(end - QUOTE, 0), end).replace(/[^\p{L}\p{N}]/gu, "");
  return digest(letters.slice(-12)).slice(0, 2);
}
