// What was said in a turn, line by line.

const longText = 500;
const longLines = 6;

function spoken(style, who, text, key, ...remarks) {
  const isLong = typeof text === 'string' && (text.length > longText || text.split('\n', longLines + 1).length > longLines);
  return html('li', { class: style, 'data-key': key }, html('bdi', { class: 'who' }, who),
    html('div', {}, html('span', { class: 'said', dir: 'auto' }, text),
      isLong && html('details', { class: 'more' }, html('summary', {}, html('span', {}, 'Show all'), html('span', {}, 'Show less'))),
      remarks.filter(Boolean).map(remark => html('small', { class: 'muted' }, remark))));
}

// later is what the rest of the page says about its messages: see laterChangesOf.
function transcriptOf(turn, later) {
  const moved = eventsOf(turn, 'message').filter(message => later.retried.has(message));
  return [
    moved.length > 0 && spoken('muted', 'Retried', `${count(moved.length, 'message')} moved to the retry above.`, 'moved'),
    turn.events.filter(event => !moved.includes(event)).map(event => transcriptLine(event, turn, later)),
  ];
}

function transcriptLine(event, turn, later) {
  const { seq, kind, entry, summary } = event;
  const line = (style, who, text) => spoken(style, who, text, seq);
  switch (kind) {
    case 'message':
      return messageLine(event);
    case 'say':
      return !turn.outcome && spoken('bot', entry.author || (entry.role === 'staff' ? 'Staff' : 'Bot'), withExtras(entry), seq, 'waiting to be sent');
    case 'outcome':
      return outcomeLines(event, later);
    case 'prepare':
      return line('muted', 'Documents', event.documents ? documentLinks(event.documents) : summary);
    case 'discard':
      return entry.refusal && line('muted', 'Refused', summary.replace(/^refused: /, ''));
    case 'wake':
      return line('muted', 'Wake-up', entry.note || 'no note');
    case 'receipt':
      return event === eventsOf(turn, 'receipt').at(-1) && deliveryLine(event);
    case 'bounce':
      return line('error', 'Delivery', entry.error);
    case 'transcript':
      return entry.error ? line('error', 'Audio', `${entry.text} Not transcribed: ${entry.error}`.trim()) : Boolean(entry.text) && line('person', 'Audio', entry.text);
    default:
      return isRemark(event, later) && line('muted', '', sentence(inWords(event)));
  }
}

// An edit or a delete is shown on its message, if that is on the page.
function isRemark({ kind, entry }, later) {
  if (kind === 'edit' || kind === 'delete') return !later.changed.has(entry.id);
  return ['pause', 'resume', 'stop', 'reset', 'deliver', 'junk'].includes(kind);
}

function messageLine({ seq, entry, retry_of: retryOf, edited, deleted }) {
  if (deleted) return spoken('person deleted', speakerOf(entry), 'This message was deleted.', seq);
  return spoken('person', speakerOf(entry), withExtras(entry), seq, retryOf && 'retried', edited && 'edited');
}

function outcomeLines({ seq, entry }, later) {
  if (entry.error) return spoken('error', 'Error', entry.error, seq);
  const said = withExtras(entry), effects = effectsOf(entry);
  const who = entry.author || (entry.speaker === 'staff' ? 'Staff' : 'Bot');
  return [
    said && (later.resent.has(seq) ? spoken('muted', 'Retried', 'The reply moved to the retry above.', seq) : spoken('bot', who, said, seq)),
    effects && spoken('muted', 'Effects', effects, `${seq} effects`),
  ];
}

// One line stands for all of a reply's attempts.
function deliveryLine({ entry }) {
  if (hasArrived(entry)) return null;
  const attempts = entry.attempt > 1 ? ` after ${count(entry.attempt, 'attempt')}` : '';
  const result = entry.result === 'cancelled' ? 'called off by a pause or a stop' : deliveryNames[entry.result];
  return spoken('error', 'Delivery', sentence([result + attempts, causeOf(entry)].filter(Boolean).join(': ')), 'delivery');
}

function documentLinks(paths) {
  return paths.map((path, index) => [index > 0 && ', ', documentLink(path)]);
}

function effectsOf({ effects = {}, state, pause, wake, dropped = [] }) {
  return [
    effects.commit && 'committed its documents',
    effects.state && (state === undefined ? 'removed its state' : `stored its state: ${JSON.stringify(state)}`),
    effects.pause && `handed over${pause?.until ? ` until ${dateAndTime(pause.until)}` : ''}`,
    effects.wake && `asked to be woken at ${dateAndTime(wake.at)}`,
    ...dropped.map(fault => `left out its ${fault}`),
  ].filter(Boolean).join(' · ');
}
