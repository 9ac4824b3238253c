import type { Reply } from "../protocol.js";

/** How much of a question's end is quoted to the model, in characters. */
const QUOTE = 500;
/** The question marks of several scripts. Greek's is typed as a semicolon, and one before a letter is part of a URL. */
const QUESTION_MARK = /\?(?![a-z\d%&=/#]|_\w)|[？﹖؟՞፧⁇⁈⁉‽❓❔\u037e]|\p{Script=Greek}[\p{M}*_)»]*;/iu;
const CODE = /```[\s\S]*?```|`[^`\n]*`/g;

/** Returns the end of one message of a reply, if the bot asks something in it. */
export function questionIn(reply: Reply, words: string): string | undefined {
  if (reply.role === "staff" || reply.failed || !QUESTION_MARK.test(words.replace(CODE, "code"))) return undefined;
  const characters = [...words];
  return characters.length <= QUOTE ? words : `…${characters.slice(-QUOTE).join("")}`;
}
