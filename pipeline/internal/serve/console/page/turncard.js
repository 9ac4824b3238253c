// One turn as a card: how it ended, its chart, what was said, and the same in words.

const resultTones = { replied: 'good', failed: 'bad', taken_over: 'warn', stopped: 'warn' };

function turnCard(turn, { conversation, width, present, retry }) {
  const { retried, steps: [first] } = turn;
  const shapes = shapesOf(turn, present);
  const drawn = !retried && (Boolean(present) || shapes.some(shape => shape.lane === 'model' || shape.lane === 'delivery' && shape.kind === 'failed'));
  const facts = factsOf(turn);
  const why = draftsOf(turn).at(-1)?.why;
  return html('article', { class: 'card turn', 'data-key': first.seq },
    html('header', {},
      html('h2', {}, resultBadge(turn, present), retried && badge('plain', 'retried'), turn.dismissed && badge('plain', 'dismissed')),
      html('p', { class: 'facts' }, facts),
      html('time', { class: 'muted', datetime: first.at }, dateAndTime(first.at)),
      retry),
    drawn && html('div', { class: 'chart', 'data-key': 'chart' }, chart(shapes, width, `Timeline of the turn: ${facts}. Its steps are listed below.`, present?.now)),
    why && html('p', { class: 'muted', 'data-key': 'why' }, `The window was ${why}.`),
    html('ul', { class: 'transcript' }, transcriptOf(conversation, turn),
      !turn.result && present?.timeline.state === 'generating' && Boolean(present.preview) && spoken('preview', 'Draft', present.preview, 'preview')),
    html('details', {}, html('summary', {}, 'Steps'), html('ol', { class: 'steps' }, stepList(turn, shapes))));
}

// turnRemarks stands in for the card of a turn that has only controls.
function turnRemarks(turn) {
  return turn.steps.filter(isRemark).reverse().map(step =>
    html('p', { class: 'gap muted', 'data-key': `remark ${step.seq}` }, html('bdi', {}, `${shorten(inWords(step), 200)} · ${dateAndTime(step.at)}`)));
}

function resultBadge(turn, present) {
  if (!turn.result) return present && present.timeline.state !== 'retrying' ? badge('busy', 'under way') : badge('plain', 'waiting');
  const { result, reply, delivery } = turn;
  if (turn.bounced) return badge('bad', 'did not arrive');
  if (result === 'replied' && delivery && !hasArrived(delivery)) {
    return delivery.retry_at ? badge('warn', 'not delivered yet') : badge('bad', deliveryNames[delivery.result]);
  }
  if (result === 'noted' && stepsOf(turn, 'wake').length > 0) return badge('plain', 'called off by a message');
  return badge(resultTones[result] ?? 'plain', reply?.role === 'staff' ? 'staff answered' : resultNames[result]);
}

function factsOf(turn) {
  const messages = stepsOf(turn, 'message');
  const drafts = draftsOf(turn);
  const discarded = drafts.filter(draft => draft.discarded);
  const calls = callsOf(drafts);
  const { lines, memories, images, messages: deferred } = calls.at(-1)?.left_out ?? {};
  const leftOut = [
    lines && count(lines, 'earlier line'),
    memories && count(memories, 'memory item'),
    images && count(images, 'image'),
    deferred && count(deferred, 'later message'),
  ].filter(Boolean);
  const cached = calls.reduce((total, call) => total + (call.usage?.cached ?? 0), 0);
  return [
    messages.length > 0 && count(messages.length, 'message'),
    calls.length > 0 && count(calls.length, 'model call'),
    discarded.length > 0 && `${count(discarded.length, 'draft')} discarded`,
    turn.result && calls.some(call => call.usage) && `${tokensOf(calls)} tokens`,
    turn.result && cached > 0 && `${tokenCount(cached)} cached`,
    discarded.length > 0 && `tokens wasted: ${tokensOf(callsOf(discarded))}`,
    turn.reply?.overtaken && 'overtaken by newer messages',
    turn.reply?.truncated && 'cut off by its length limit',
    leftOut.length > 0 && `left out: ${leftOut.join(' and ')}`,
    turn.repeats && 'sent again',
  ].filter(Boolean).join(' · ');
}

// The turn's steps, and between them the windows and calls of its drafts.
function stepList(turn, shapes) {
  const logged = turn.steps.map(step => ({ from: instant(step.at), detail: inWords(step) }));
  const drafted = shapes.filter(shape => ['window', 'model'].includes(shape.lane) && shape.kind !== 'ahead')
    .map(({ from, lane, detail }) => ({ from, detail: `${laneNames[lane]}: ${detail}` }));
  return [...logged, ...drafted, ...foldedSteps(turn)].sort((a, b) => a.from - b.from)
    .map(({ from, detail }) => html('li', {}, html('time', {}, preciseTime(from)), html('bdi', {}, detail)));
}

// The server leaves out the attempts between a reply's first and its last two.
function foldedSteps(turn) {
  const attempt = stepsOf(turn, 'attempt')[0];
  const folded = attempt?.attempt - 2;
  return folded > 0 ? [{ from: instant(attempt.at) - 1, detail: `… ${count(folded, 'more attempt')} …` }] : [];
}
