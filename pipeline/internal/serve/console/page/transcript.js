// What was said in a turn, line by line.

const longText = 500;
const longLines = 6;

// An extra is a remark, or an element that goes under the text.
function spoken(style, who, text, key, ...extras) {
  const isLong = typeof text === 'string' && (text.length > longText || text.split('\n', longLines + 1).length > longLines);
  return html('li', { class: style, 'data-key': key }, html('bdi', { class: 'who' }, who),
    html('div', {}, text !== '' && html('span', { class: 'said', dir: 'auto' }, text),
      isLong && html('details', { class: 'more' }, html('summary', {}, html('span', {}, 'Show all'), html('span', {}, 'Show less'))),
      extras.filter(Boolean).map(extra => extra instanceof Node ? extra : html('small', { class: 'muted' }, extra))));
}

// utterance is the line of a message, a say or a reply, with its files.
function utterance(style, who, said, { conversation, seq }, ...remarks) {
  return spoken(style, who, withExtras({ ...said, attachments: [] }), seq, fileList(conversation, said.attachments), ...remarks);
}

function transcriptOf(conversation, turn) {
  const moved = turn.steps.filter(step => step.retried);
  return [
    moved.length > 0 && spoken('muted', 'Retried', `${count(moved.length, 'message')} moved to the retry above.`, 'moved'),
    turn.steps.filter(step => !step.retried).map(step => transcriptLine(conversation, step, turn)),
  ];
}

function transcriptLine(conversation, step, turn) {
  const { seq, kind, text = '', error } = step;
  const line = (style, who, said) => spoken(style, who, said, seq);
  switch (kind) {
    case 'message':
      return messageLine(conversation, step);
    case 'say':
      return !turn.result && utterance(styleOf(step), senderOf(step), step, { conversation, seq }, 'waiting to be sent');
    case 'outcome':
      return [replyLine(conversation, turn), effectsLine(turn)];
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

function styleOf({ role }) {
  return role === 'staff' ? 'bot staff' : 'bot';
}

function messageLine(conversation, step) {
  if (step.deleted) return spoken('person deleted', speakerOf(step), 'This message was deleted.', step.seq);
  return utterance('person', speakerOf(step), step, { conversation, seq: step.seq }, step.repeats && 'retried', step.edited && 'edited');
}

function replyLine(conversation, { seq, error, reply, resent, delivery, bounced }) {
  if (error) return spoken('error', 'Error', error, seq);
  if (!reply) return null;
  if (resent) return spoken('muted', 'Retried', 'The reply moved to the retry above.', seq);
  const progress = delivery ? hasArrived(delivery) && !bounced && deliveryNames[delivery.result] : 'sending…';
  return utterance(styleOf(reply), senderOf(reply), reply, { conversation, seq }, reply.role === 'staff' && progress);
}

function effectsLine({ seq, error, effects }) {
  return !error && effects && spoken('muted', 'Effects', effectsInWords(effects), `${seq} effects`);
}

// One line stands for all of a reply's attempts.
function deliveryLine(delivery) {
  if (hasArrived(delivery)) return null;
  const attempts = delivery.attempt > 1 ? ` after ${count(delivery.attempt, 'attempt')}` : '';
  const result = delivery.result === 'cancelled' ? 'called off by a pause or a stop' : deliveryNames[delivery.result];
  return spoken('error', 'Delivery', sentence([result + attempts, delivery.error].filter(Boolean).join(': ')), 'delivery');
}

function documentLinks(paths) {
  return paths.map((path, index) => [index > 0 && ', ', documentLink(path)]);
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
