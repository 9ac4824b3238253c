// Shows a document's content and its diffs, and saves them as files.

const diffLinesShown = 2000;
const charactersShown = 1 << 20;
const terminalCode = /(\x1b\[[0-?]*[ -/]*[@-~])/;
const terminalColours = { 31: 'bad', 32: 'good', 33: 'warn', 34: 'busy', 35: 'busy', 36: 'busy' };

function diffBlock({ diff, cut, added = 0, removed = 0 }) {
  const start = diff.search(/^@@ /m);
  if (start < 0) return html('p', { class: 'muted' }, cut ? 'The contents differ over too many lines to compare.' : diff ? 'The contents differ, and are not both text.' : 'The content is the same.');
  // The server's own note of a cut is left out, since the page may cut more.
  const lines = diff.slice(start, -1).split('\n').slice(0, cut ? -1 : undefined);
  const shown = lines.slice(0, diffLinesShown);
  const unseen = (total, sign) => number(Math.max(0, total - shown.filter(line => line[0] === sign).length));
  return [
    (cut || shown.length < lines.length) && html('p', { class: 'cut', 'data-key': 'cut' },
      `This is only the start. ${unseen(added, '+')} added and ${unseen(removed, '-')} removed lines are not shown, and the download has all.`),
    html('pre', { class: 'diff', tabindex: 0, 'data-key': 'diff' }, shown.map(diffLine)),
  ];
}

// excerptOfDiff shows a short diff that has no counts. The server's own note says where it was cut.
function excerptOfDiff(diff) {
  const lines = diff.slice(Math.max(0, diff.search(/^@@ /m))).replace(/\n$/, '').split('\n');
  return html('pre', { class: 'diff', tabindex: 0 }, lines.map(diffLine));
}

// A terminal's codes stay visible here, since they may be all that has changed.
function diffLine(line) {
  const parts = line.split(terminalCode).map((part, i) => i % 2 ? html('small', {}, withControlsShown(part)) : withControlsShown(part));
  return html('span', { class: { '+': 'added', '-': 'removed', '@': 'muted' }[line[0]] }, parts, '\n');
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
    if (i % 2 === 0) return tone ? html('span', { class: tone }, withControlsShown(part)) : withControlsShown(part);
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
