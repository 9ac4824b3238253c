// Puts numbers and times into words.

function number(value) {
  return value.toLocaleString('en');
}

function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
}

function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? '' : '.');
}

function duration(milliseconds) {
  const seconds = Math.max(0, milliseconds) / 1000;
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86_400)} days`;
}

function ago(at) {
  const age = Date.now() - Date.parse(at);
  return html('time', { datetime: at, title: dateAndTime(at) }, age < 10_000 ? 'just now' : `${duration(age)} ago`);
}

function dateAndTime(at) {
  return new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
}

function preciseTime(at) {
  return new Date(at).toLocaleTimeString(undefined, { hour: '2-digit', minute: '2-digit', second: '2-digit', fractionalSecondDigits: 3, hourCycle: 'h23' });
}

function byteSize(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${number(Math.round(bytes / 2 ** 20))} MiB`;
}

function percent(share) {
  return share > 0 && share < 0.01 ? '< 1%' : `${Math.round(share * 100)}%`;
}

// A cost that nobody reported is not zero, and a sum that lacks some is only a floor.
function tokenCount(known, unreported = 0) {
  if (!isPresent(known)) return 'unknown';
  return unreported > 0 ? `≥ ${number(known)}` : number(known);
}

function shorten(text, length) {
  const letters = [...text.slice(0, 4 * length).replace(/\s+/g, ' ')];
  return letters.length > length ? `${letters.slice(0, length - 1).join('').trimEnd()}…` : letters.join('');
}
