// Finds the words that changed within a diff's long lines, and leaves out what is far from them.

const markedFrom = 80; // A shorter line is taken in at a glance.
const foldedFrom = 400;
const charactersAround = 60;
const longestWord = 32;
const mostWordEdits = 1000;
const elision = '[…]'; // The server writes the same in a diff that would be too long.
const graphemeSegmenter = new Intl.Segmenter(undefined, { granularity: 'grapheme' });
const wordSegmenter = new Intl.Segmenter(undefined, { granularity: 'word' });

// piecesOfDiff returns each line of a diff as pieces, each with its text and whether that changed. The first has the line's sign.
function piecesOfDiff(lines) {
  const pieces = lines.map(text => [{ text, changed: false }]);
  const signs = lines.map(line => line[0] ?? ' ').join('');
  for (const { 0: hunk, index } of signs.matchAll(/-+\\?\++/g)) {
    const sides = ['-', '+'].map(sign => [index + hunk.indexOf(sign), index + hunk.lastIndexOf(sign) + 1]);
    if (lines.slice(index, index + hunk.length).every(line => line.length < markedFrom)) continue;
    const words = sides.map(([start, end]) => lines.slice(start, end).flatMap(line => [...wordsOfLine(line.slice(1)), '\n']));
    changedWords(...words).forEach((changed, side) => {
      const marked = linesOfWords(words[side], changed, '-+'[side]);
      pieces.splice(sides[side][0], marked.length, ...marked);
    });
  }
  // A line that is all new or all gone has nothing to be folded around.
  return pieces.map((line, i) => lines[i].length > foldedFrom && (signs[i] === ' ' || line.length > 1) ? line.map(foldedPiece) : line);
}

// No word ends within a character. A very long one, such as a list of numbers, is compared by its characters.
function wordsOfLine(line) {
  const split = (segmenter, text) => Array.from(segmenter.segment(text), ({ segment }) => segment);
  return split(wordSegmenter, line).flatMap(word => word.length > longestWord ? split(graphemeSegmenter, word) : word);
}

// changedWords says of each word on both sides whether it changed. It is Myers's algorithm, in which reach[k]
// is how far into a the paths with so many edits come on diagonal k. After too many edits, it only finds the common ends.
function changedWords(a, b) {
  const rounds = [];
  for (let edits = 0, before = { 1: 0 }; edits <= mostWordEdits; edits++) {
    const reach = {};
    for (let k = -edits; k <= edits; k += 2) {
      let x = comesByAdding(before, k) ? before[k + 1] : before[k - 1] + 1;
      while (x < a.length && a[x] === b[x - k]) x++;
      reach[k] = x;
      if (x >= a.length && x - k >= b.length) return editsOnPath(rounds, k, a, b);
    }
    rounds.push(before = reach);
  }
  const start = wordsInCommon(a, b);
  const end = wordsInCommon(a.slice(start).reverse(), b.slice(start).reverse());
  return [a, b].map(words => words.map((_, i) => i >= start && i < words.length - end));
}

function wordsInCommon(a, b) {
  const first = a.findIndex((word, i) => word !== b[i]);
  return first < 0 ? a.length : first;
}

function comesByAdding(reach, k) {
  return (reach[k - 1] ?? -1) < (reach[k + 1] ?? -1);
}

function editsOnPath(rounds, k, a, b) {
  const [removed, added] = [a, b].map(words => words.map(() => false));
  for (const reach of rounds.toReversed()) {
    const adds = comesByAdding(reach, k);
    k += adds ? 1 : -1;
    if (adds) added[reach[k] - k] = true;
    else removed[reach[k]] = true;
  }
  return [removed, added];
}

// linesOfWords joins neighbouring words that both changed, or both did not.
function linesOfWords(words, changed, sign) {
  const newLine = () => [{ text: sign, changed: false }, { text: '', changed: false }];
  const lines = [newLine()];
  words.slice(0, -1).forEach((word, i) => {
    const line = lines.at(-1);
    if (word === '\n') lines.push(newLine());
    else if (line.at(-1).changed === changed[i]) line.at(-1).text += word;
    else line.push({ text: word, changed: changed[i] });
  });
  return lines;
}

// foldedPiece leaves out the middle of a long piece that did not change.
function foldedPiece({ text, changed }) {
  if (changed || text.length < 3 * charactersAround) return { text, changed };
  const characters = graphemeSegmenter.segment(text);
  const [head, tail] = [charactersAround, text.length - charactersAround].map(at => characters.containing(at).index);
  return { text: text.slice(0, head) + elision + text.slice(tail), changed };
}
