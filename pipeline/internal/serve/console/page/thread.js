// A conversation as staff read it: what was said, the oldest first, without the turns' workings.

const stampAfter = 5 * 60_000;

// The outer element scrolls from its end, so it opens at the latest words and stays with them.
function thread(conversation, turns) {
  const steps = turns.flatMap(turn => turn.steps.map(step => ({ step, lines: nodesOf([threadLine(conversation, step, turn)]) })));
  const shown = steps.filter(({ lines }) => lines.length > 0).sort((a, b) => a.step.seq - b.step.seq);
  return html('div', { class: 'card thread', 'data-key': 'thread', tabindex: 0, role: 'log', 'aria-label': 'What was said' },
    html('ul', { class: 'transcript' }, shown.map(({ step, lines }, index) => [timeStamp(shown[index - 1]?.step, step), lines])));
}

function threadLine(conversation, step, turn) {
  if (step.retried || ['prepare', 'discard', 'wake'].includes(step.kind)) return null;
  if (step.kind !== 'outcome') return transcriptLine(conversation, step, turn);
  return [
    !turn.resent && replyLine(conversation, turn),
    turn.effects?.paused && spoken('muted', '', 'The bot handed over.', `${turn.seq} handover`),
  ];
}

function timeStamp(earlier, step) {
  const isClose = earlier && instant(step.at) - instant(earlier.at) < stampAfter;
  return !isClose && html('li', { class: 'gap muted', 'data-key': `at ${step.seq}` }, html('time', { datetime: step.at }, dateAndTime(step.at)));
}
