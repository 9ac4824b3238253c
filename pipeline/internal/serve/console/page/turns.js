// Makes turns of a conversation's log, and shapes in time of a turn. It touches neither the page nor the network.

// A turn has its events, and once it has ended the outcome among them. Input that
// came too late for an outcome is the next turn's, and a delivery is its reply's.
function turnsOf(events) {
  const turns = [];
  let open = [];
  for (const event of events) {
    const replied = ['attempt', 'receipt', 'bounce'].includes(event.kind) && turns.findLast(turn => turn.outcome.seq === event.entry.reply);
    if (replied) {
      replied.events.push(event);
    } else if (event.kind === 'outcome') {
      const { through, unsaid } = event.entry;
      const isLater = other => (other.seq > through || other.kind === 'say' && other.seq >= unsaid) && !['discard', 'claim', 'prepare', 'attempt', 'receipt'].includes(other.kind);
      turns.push({ outcome: event, events: [...open.filter(other => !isLater(other)), event] });
      open = open.filter(isLater);
    } else {
      open.push(event);
    }
  }
  return open.length > 0 ? [...turns, { events: open }] : turns;
}

// A turn needs no card if it has only controls, such as a resume.
function needsCard(turn) {
  const result = turn.outcome?.entry.result ?? 'noted';
  return result !== 'noted' || eventsOf(turn, 'message', 'say', 'wake', 'resend', 'bounce').length > 0;
}

// laterChangesOf finds what later events did to earlier ones. changed has the ids of the messages that were edited or
// deleted, retried the messages that were stored again, and resent the sequences of replies that were sent again.
function laterChangesOf(events) {
  const changed = new Set(), retried = new Set(), resent = new Set(), messages = new Map();
  for (const event of events) {
    const { kind, entry } = event;
    if (kind === 'message' && event.retry_of && messages.has(entry.id)) retried.add(messages.get(entry.id));
    if (kind === 'message') messages.set(entry.id, event);
    if (event.edited || event.deleted) changed.add(entry.id);
    if (kind === 'outcome' && entry.resends) resent.add(entry.resends);
  }
  return { changed, retried, resent };
}

function wasRetried(turn, later) {
  return later.resent.has(turn.outcome?.seq) || turn.events.some(event => later.retried.has(event));
}

function hasFailed(turn) {
  const delivery = eventsOf(turn, 'receipt').at(-1)?.entry;
  return turn.outcome?.entry.result === 'failed' || ['failed', 'unknown'].includes(delivery?.result) && !delivery.retry_at;
}

// failureOf describes a failed turn or delivery as the server's list does.
function failureOf(turn, events, hasNewerPage) {
  const { seq, entry: { result, text, claimed } } = turn.outcome;
  const since = firstThrough(turn, events);
  const late = hasNewerPage || events.some(event => event.seq > since && ['message', 'say'].includes(event.kind) && !event.retry_of);
  if (result === 'replied') return { seq, stage: 'delivery', text, late };
  const texts = eventsOf(turn, 'message').map(event => event.entry.text);
  return { seq, stage: 'turn', text: texts.filter(Boolean).join('\n'), late, claimed };
}

// firstThrough is how far the conversation had got when a turn or a reply was first tried, before any retry.
function firstThrough(turn, events) {
  const { id, through, resends } = turn.outcome.entry;
  if (resends) return events.find(({ kind, entry }) => kind === 'outcome' && entry.id === id && !entry.resends)?.entry.through ?? 0;
  const messages = eventsOf(turn, 'message');
  return messages.some(event => event.retry_of) ? Math.max(...messages.map(event => event.retry_of ?? event.seq)) : through;
}

function eventsOf(turn, ...kinds) {
  return turn.events.filter(event => kinds.includes(event.kind));
}

// An outcome repeats only the latest discarded drafts.
function draftsOf(turn) {
  const drafts = [...eventsOf(turn, 'discard').map(event => event.entry.draft), ...turn.outcome?.entry.drafts ?? []];
  return [...new Map(drafts.map(draft => [`${draft.worker} ${draft.calls?.[0]?.started}`, draft])).values()];
}

function callsOf(drafts) {
  return drafts.flatMap(draft => draft.calls ?? []);
}

function hasArrived(receipt) {
  return ['delivered', 'partial'].includes(receipt.result);
}

// Go writes a time that was never set as the year 1.
function instant(text, otherwise) {
  const time = Date.parse(text);
  return time > 0 ? time : otherwise;
}

function tokensOf(calls) {
  const reported = calls.filter(call => call.usage);
  const sum = reported.reduce((total, { usage }) => total + usage.input + usage.output, 0);
  return tokenCount(reported.length > 0 ? sum : null, calls.length - reported.length);
}

// shapesOf returns points and spans, each in a lane. present is given for a turn that
// is not over, and has the timeline, the time now, and when the latest call was heard to begin.
function shapesOf(turn, present) {
  const shapes = [...inputShapes(turn), ...draftsOf(turn).flatMap(draftShapes), ...replyShapes(turn, present)];
  return present && !turn.outcome ? [...shapes, ...unrecordedShapes(turn, present)] : shapes;
}

function inputShapes(turn) {
  return eventsOf(turn, 'message', 'edit', 'delete', 'pause', 'resume', 'stop', 'reset', 'resend', 'wake', 'say').map(({ kind, at, entry, summary, deleted }) => ({
    lane: 'input', from: instant(at), detail: inWords({ kind, entry, summary, deleted }),
    kind: kind === 'message' && !entry.context && !entry.staff ? 'message' : 'control',
    label: ['message', 'say'].includes(kind) ? entry.text || (deleted ? 'deleted' : 'attachment') : controlNames[kind] ?? kind,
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
  if (!turn.outcome) return [];
  const { result } = turn.outcome.entry;
  const shapes = [];
  let began = instant(turn.outcome.at);
  const ending = {
    lane: 'commit', from: began, detail: inWords(turn.outcome),
    kind: { replied: 'commit', failed: 'failed' }[result] ?? 'control',
    labels: [result === 'replied' ? 'committed' : resultNames[result]],
  };
  for (const { kind, at, entry } of eventsOf(turn, 'attempt', 'receipt')) {
    if (entry.result === 'cancelled') began = instant(at); // Nothing was being sent.
    if (kind === 'receipt') {
      shapes.push(span('delivery', hasArrived(entry) ? 'delivered' : 'failed', deliveryNames[entry.result], began, instant(at), causeOf(entry)));
    }
    began = instant(at);
  }
  if (present?.timeline.state === 'delivering') shapes.push(span('delivery', 'delivered running', 'sending', began, present.now));
  return [ending, ...shapes];
}

// The log has a window and its calls only once their draft has ended.
function unrecordedShapes(turn, { timeline, now, callBegan }) {
  const shapes = [];
  const due = instant(timeline.window?.due);
  const settled = instant(timeline.events.findLast(event => ['discard', 'outcome'].includes(event.kind))?.entry.at, 0);
  if (due > settled) {
    const opened = Math.max(instant(timeline.window.opened), instant(eventsOf(turn, 'discard').at(-1)?.entry.at, 0));
    if (due > now) shapes.push({ ...span('window', 'ahead', 'closes', now, due), labels: [] });
    shapes.push(span('window', 'window', 'waiting', opened, Math.min(due, now)));
  }
  if (callBegan > settled && timeline.state !== 'queued') {
    shapes.push(span('model', 'call running', 'drafting', callBegan, now));
  } else if (timeline.state === 'generating' && !(due > now)) {
    const earliest = Math.max(due ?? instant(turn.events[0].at), settled);
    shapes.push(span('model', 'call running', 'drafting', earliest, now, 'its start is estimated'));
  }
  return shapes;
}
