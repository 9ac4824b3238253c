// Makes shapes in time of a turn. It touches neither the page nor the network.

// A turn needs no card if it has only controls, such as a resume.
function needsCard(turn) {
  return (turn.result ?? 'noted') !== 'noted' || stepsOf(turn, 'message', 'say', 'wake', 'resend', 'bounce', 'handover').length > 0;
}

function stepsOf(turn, ...kinds) {
  return turn.steps.filter(step => kinds.includes(step.kind));
}

function draftsOf(turn) {
  return turn.drafts ?? [];
}

function callsOf(drafts) {
  return drafts.flatMap(draft => draft.calls ?? []);
}

function hasArrived(delivery) {
  return ['delivered', 'partial'].includes(delivery.result);
}

// Go writes a time that was never set as the year 1.
function instant(text, otherwise) {
  const time = Date.parse(text);
  return time > 0 ? time : otherwise;
}

function tokensOf(calls) {
  const reported = calls.filter(call => call.usage);
  const sum = reported.reduce((total, { usage }) => total + usage.input + usage.output, 0);
  if (reported.some(({ usage }) => usage.estimated)) return `about ${tokenCount(sum)}`;
  return tokenCount(reported.length > 0 ? sum : null, calls.length - reported.length);
}

// shapesOf returns points and spans, each in a lane. present is given for a turn that
// is not over, and has the timeline, the time now, and when the latest call was heard to begin.
function shapesOf(turn, present) {
  const shapes = [...inputShapes(turn), ...draftsOf(turn).flatMap(draftShapes), ...replyShapes(turn, present)];
  return present && !turn.result ? [...shapes, ...unrecordedShapes(turn, present)] : shapes;
}

function inputShapes(turn) {
  return stepsOf(turn, 'message', 'edit', 'delete', 'pause', 'resume', 'stop', 'reset', 'resend', 'wake', 'say').map(step => ({
    lane: 'input', from: instant(step.at), detail: inWords(step),
    kind: step.role === 'user' ? 'message' : 'control',
    label: step.role ? step.text || (step.deleted ? 'deleted' : 'attachment') : controlNames[step.kind] ?? step.kind,
  }));
}

function span(lane, kind, name, from, to, remark) {
  const length = duration(to - from);
  return { lane, kind, from, to: Math.max(from, to), labels: [`${name} · ${length}`, name], detail: `${name}, ${length}${remark ? `: ${remark}` : ''}` };
}

function draftShapes(draft) {
  const calls = draft.calls ?? [];
  const closed = instant(draft.closed);
  const callShapes = calls.map((call, index) => {
    const from = instant(call.started), to = instant(call.ended, from);
    if (draft.discarded && index === calls.length - 1) return span('model', 'discarded', 'discarded', from, to, `${discardReasons[draft.discarded]}, on ${draft.worker}`);
    return call.error ? span('model', 'failed', 'error', from, to, call.error) : span('model', 'call', 'draft', from, to, `on ${draft.worker}`);
  });
  // A speculative draft can be discarded before its window would have closed.
  const end = draft.discarded && calls.length > 0 ? Math.min(closed, callShapes.at(-1).to) : closed;
  return closed ? [span('window', 'window', 'waiting', instant(draft.opened, closed), end, draft.why && `chosen to be ${draft.why}`), ...callShapes] : callShapes;
}

function replyShapes(turn, present) {
  const [outcome] = stepsOf(turn, 'outcome');
  if (!outcome) return [];
  const { result } = turn;
  const shapes = [];
  let began = instant(outcome.at);
  const ending = {
    lane: 'commit', from: began, detail: inWords(outcome),
    kind: { replied: 'commit', failed: 'failed' }[result] ?? 'control',
    labels: [result === 'replied' ? 'committed' : resultNames[result]],
  };
  for (const step of stepsOf(turn, 'attempt', 'receipt')) {
    const at = instant(step.at);
    if (step.result === 'cancelled') began = at; // Nothing was being sent.
    if (step.kind === 'receipt') {
      shapes.push(span('delivery', hasArrived(step) ? 'delivered' : 'failed', deliveryNames[step.result], began, at, step.error));
    }
    began = at;
  }
  if (present?.timeline.state === 'delivering') shapes.push(span('delivery', 'delivered running', 'sending', began, present.now));
  return [ending, ...shapes];
}

// The log has a window and its calls only once their draft has ended.
function unrecordedShapes(turn, { timeline, now, callBegan }) {
  const shapes = [];
  const due = instant(timeline.window?.due);
  const settled = instant(timeline.turns.slice(-2).flatMap(other => stepsOf(other, 'discard', 'outcome')).at(-1)?.at, 0);
  if (due > settled) {
    const opened = Math.max(instant(timeline.window.opened), instant(stepsOf(turn, 'discard').at(-1)?.at, 0));
    if (due > now) shapes.push({ ...span('window', 'ahead', 'closes', now, due), labels: [] });
    shapes.push(span('window', 'window', 'waiting', opened, Math.min(due, now)));
  }
  if (callBegan > settled && timeline.state !== 'queued') {
    shapes.push(span('model', 'call running', 'drafting', callBegan, now));
  } else if (timeline.state === 'generating' && !(due > now)) {
    const earliest = Math.max(due ?? instant(turn.steps[0].at), settled);
    shapes.push(span('model', 'call running', 'drafting', earliest, now, 'its start is estimated'));
  }
  return shapes;
}
