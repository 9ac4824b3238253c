// Shows a document's content and its diffs, and saves them as files.

const diffLinesShown = 2000;
const longestStretch = 2000;
const diffsRemembered = 64;
const comparedDiffs = new Map();
const charactersShown = 1 << 20;
const terminalCode = /(\x1b\[[0-?]*[ -/]*[@-~])/;
const terminalColours = { 31: 'bad', 32: 'good', 33: 'warn', 34: 'busy', 35: 'busy', 36: 'busy' };

function diffBlock({ diff, cut, added = 0, removed = 0 }) {
  const start = diff.search(/^@@ /m);
  if (start < 0) return html('p', { class: 'muted' }, cut ? 'The contents differ over too many lines to compare.' : diff ? 'The contents differ, and are not both text.' : 'The content is the same.');
  // The server's own note of a cut is left out, since the page may cut more.
  const lines = diff.slice(start, -1).split('\n').slice(0, cut ? -1 : undefined);
  const shown = lines.slice(0, diffLinesShown);
  const unseen = (total, sign) => Math.max(0, total - shown.filter(line => line[0] === sign).length);
  const [moreAdded, moreRemoved] = [unseen(added, '+'), unseen(removed, '-')];
  const warning = moreAdded + moreRemoved > 0
    ? `This is only the start. ${number(moreAdded)} added and ${number(moreRemoved)} removed lines are not shown, and the download has all.`
    : 'Long lines are shown only in part, and the download has all.';
  return [
    (cut || shown.length < lines.length) && html('p', { class: 'cut', 'data-key': 'cut' }, warning),
    html('pre', { class: 'diff', tabindex: 0, 'data-key': 'diff' }, diffLines(shown)),
  ];
}

// excerptOfDiff shows a short diff that has no counts. The server's own note says where it was cut.
function excerptOfDiff(diff) {
  const lines = diff.slice(Math.max(0, diff.search(/^@@ /m))).replace(/\n$/, '').split('\n');
  return html('pre', { class: 'diff', tabindex: 0 }, diffLines(lines));
}

// A view is drawn again every few seconds, so the diffs that were compared last are remembered.
function diffLines(lines) {
  const key = lines.join('\n');
  if (!comparedDiffs.has(key)) comparedDiffs.set(key, piecesOfDiff(lines));
  if (comparedDiffs.size > diffsRemembered) comparedDiffs.delete(comparedDiffs.keys().next().value);
  return comparedDiffs.get(key).map(diffLine);
}

function diffLine(pieces) {
  const parts = pieces.map(({ text, changed }) => changed ? html('mark', {}, diffText(text)) : diffText(text));
  return html('span', { class: { '+': 'added', '-': 'removed', '@': 'muted' }[pieces[0].text[0]] }, parts, '\n');
}

// A terminal's codes stay visible here, since they may be all that has changed.
function diffText(text) {
  const faint = part => html('small', {}, withControlsShown(part));
  const withElisions = part => part.split(elision).map((run, i) => [i > 0 && faint(elision), inStretches(withControlsShown(run))]);
  return text.split(terminalCode).map((part, i) => i % 2 ? faint(part) : withElisions(part));
}

function contentBlock(stored) {
  if (stored.content.length > charactersShown) return html('p', { class: 'muted' }, 'It is too large to show here. The download has all of it.');
  const text = stored.base64 ? textOfBytes(bytesOf(stored)) : stored.content;
  if (!text) return html('p', { class: 'muted' }, stored.content ? 'It is not text.' : 'It is empty.');
  return html('pre', { class: 'content', tabindex: 0, 'data-key': 'content' }, inTerminalColours(text));
}

function bytesOf({ content, base64 }) {
  return base64 ? Uint8Array.from(atob(content), letter => letter.charCodeAt(0)) : new TextEncoder().encode(content);
}

// The server sends base64 for any control character. What the gate can diff is still text: UTF-8 without NUL.
function textOfBytes(bytes) {
  try {
    return bytes.includes(0) ? null : new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}

// inTerminalColours turns colour codes into the page's own tones, and drops a terminal's other codes.
function inTerminalColours(text) {
  let tone;
  return text.split(terminalCode).map((part, i) => {
    if (i % 2 === 0) return html('span', { class: tone }, inStretches(withControlsShown(part)));
    if (part.endsWith('m')) tone = toneAfter(tone, part.slice(2, -1));
    return null;
  });
}

// Colours from a larger palette have numbers of their own, and are shown as plain text.
function toneAfter(tone, parameters) {
  const codes = parameters.replace(/\b([34])8;(5;\d+|2;\d+;\d+;\d+)/g, (_, layer) => `${layer}9`).split(';').map(Number);
  const colour = codes.map(code => code >= 90 && code <= 97 ? code - 60 : code).findLast(code => code === 0 || code >= 30 && code <= 39);
  return colour === undefined ? tone : terminalColours[colour];
}

// inStretches gives each part of a very long line a box of its own. As one, a browser takes many seconds to lay out some scripts.
function inStretches(text) {
  const lines = text.split('\n');
  if (lines.every(line => line.length <= longestStretch)) return text;
  return lines.map((line, i) => [i > 0 && '\n', line.length <= longestStretch ? line : stretchesOf(line).map(part => html('span', { class: 'stretch' }, part))]);
}

// A stretch ends after a space if one is near, and otherwise between two characters.
function stretchesOf(line) {
  const stretches = [];
  while (line.length > longestStretch) {
    const head = line.slice(0, longestStretch + 2); // The next character may be a surrogate pair.
    const afterSpace = head.lastIndexOf(' ', longestStretch - 1) + 1;
    const wanted = afterSpace > longestStretch / 2 ? afterSpace : longestStretch;
    const end = graphemeSegmenter.segment(head).containing(wanted).index || longestStretch;
    stretches.push(line.slice(0, end));
    line = line.slice(end);
  }
  return [...stretches, line];
}

// Unicode has a picture for each control character.
function withControlsShown(text) {
  return text.replace(/[\0-\x08\x0b\x0c\x0e-\x1f]/g, control => String.fromCharCode(0x2400 + control.charCodeAt(0)));
}

// The type keeps a browser from ever showing what an agent wrote as a page.
function saveFile(path, content) {
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  html('a', { href, download: path.split('/').at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), requestTimeout);
}
