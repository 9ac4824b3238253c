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

function transcriptOf(turn) {
  const moved = turn.steps.filter(step => step.retried);
  return [
    moved.length > 0 && spoken('muted', 'Retried', `${count(moved.length, 'message')} moved to the retry above.`, 'moved'),
    turn.steps.filter(step => !step.retried).map(step => transcriptLine(step, turn)),
  ];
}

function transcriptLine(step, turn) {
  const { seq, kind, text = '', error } = step;
  const line = (style, who, said) => spoken(style, who, said, seq);
  switch (kind) {
    case 'message':
      return messageLine(step);
    case 'say':
      return !turn.result && spoken('bot', senderOf(step), withExtras(step), seq, 'waiting to be sent');
    case 'outcome':
      return outcomeLines(turn);
    case 'prepare':
      return line('muted', 'Documents', step.documents ? documentLinks(step.documents) : text);
    case 'discard':
      return error && line('muted', 'Refused', error);
    case 'wake':
      return line('muted', 'Wake-up', text || 'no note');
    case 'receipt':
      return seq === turn.delivery.seq && deliveryLine(step);
    case 'bounce':
      return line('error', 'Delivery', error);
    case 'transcript':
      return error ? line('error', 'Audio', `${text} Not transcribed: ${error}`.trim()) : Boolean(text) && line('person', 'Audio', text);
    default:
      return isRemark(step) && spoken('muted', '', sentence(inWords(step)), `${seq} ${kind}`); // A staff reply's pause has its seq too.
  }
}

function isRemark({ kind, applied }) {
  return !applied && ['edit', 'delete', 'pause', 'resume', 'stop', 'reset', 'deliver', 'dismiss', 'junk'].includes(kind);
}

function messageLine(step) {
  if (step.deleted) return spoken('person deleted', speakerOf(step), 'This message was deleted.', step.seq);
  return spoken('person', speakerOf(step), withExtras(step), step.seq, step.repeats && 'retried', step.edited && 'edited');
}

function outcomeLines({ seq, error, reply, resent, effects }) {
  if (error) return spoken('error', 'Error', error, seq);
  const said = reply && withExtras(reply);
  return [
    said && (resent ? spoken('muted', 'Retried', 'The reply moved to the retry above.', seq) : spoken('bot', senderOf(reply), said, seq)),
    effects && spoken('muted', 'Effects', effectsInWords(effects), `${seq} effects`),
  ];
}

// One line stands for all of a reply's attempts.
function deliveryLine(delivery) {
  if (hasArrived(delivery)) return null;
  const attempts = delivery.attempt > 1 ? ` after ${count(delivery.attempt, 'attempt')}` : '';
  const result = delivery.result === 'cancelled' ? 'called off by a pause or a stop' : deliveryNames[delivery.result];
  return spoken('error', 'Delivery', sentence([result + attempts, delivery.error].filter(Boolean).join(': ')), 'delivery');
}

function documentLinks(paths) {
  return paths.map((path, index) => [index > 0 && ', ', isOperator() ? documentLink(path) : path]);
}

function effectsInWords({ committed, state, paused, paused_until: until, wake_at: wakeAt, dropped = [] }) {
  return [
    committed && 'committed its documents',
    state !== undefined && (state === null ? 'removed its state' : `stored its state: ${JSON.stringify(state)}`),
    paused && `handed over${until ? ` until ${dateAndTime(until)}` : ''}`,
    wakeAt && `asked to be woken at ${dateAndTime(wakeAt)}`,
    ...dropped.map(fault => `left out its ${fault}`),
  ].filter(Boolean).join(' · ');
}
