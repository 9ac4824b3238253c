// One conversation, live: why it waits, what can be done, and what was said. An operator sees its turns, the newest first.

const timelinePause = 2000;
const turnsOnAPage = 20;
const idleGapFrom = 60_000;
const noPreview = { text: '' };

function conversationView(route) {
  const id = route.parameters.get('id') ?? '';
  const answer = answerBox(route, id);
  const title = heading(id, html('a', { href: lastList }, '← All conversations'), nextWaitingButton(id));
  const follow = timeline => {
    answer.follow(timeline);
    const { name } = timeline;
    patch(title.querySelector('h1'), html('bdi', {}, name || id), name && [' ', html('small', { class: 'muted' }, html('bdi', {}, id))]);
  };
  const focusAnswer = () => document.querySelector('.answer textarea')?.focus({ preventScroll: true });
  // On a touch screen, the keyboard would cover what the person has written.
  if (!isOperator() && !matchMedia('(pointer: coarse)').matches) addEventListener('drawn', focusAnswer, { signal: route.signal, once: true });
  return [title, liveConversation(route, id, follow, answer.elements).element];
}

// The next is the one behind this person in the queue, or its head once they have left it.
function nextWaitingButton(id) {
  async function onclick() {
    try {
      const ids = (await callTurns('list', { state: 'waiting', limit: pageSize })).conversations.map(row => row.id);
      const next = ids[ids.indexOf(id) + 1] ?? ids[0];
      if (next === undefined || next === id) toast('good', 'Nobody else is waiting.');
      else location.hash = routeTo('conversation', { id: next });
    } catch (problem) {
      toast('bad', problem.message);
    }
  }
  return (!isOperator() || lastList.startsWith(routeTo('waiting'))) && html('button', { type: 'button', onclick }, 'Next waiting →');
}

// liveConversation returns a panel that follows one conversation. tools are elements that it places, and never draws anew.
// onTimeline gets a timeline with no events if there is no such conversation.
function liveConversation(route, id, onTimeline, tools) {
  const before = sequenceCursorOf(route);
  let timeline, turns, clockOffset, callBegan, preview = noPreview;
  const panel = livePanel(route.signal, timelinePause, load, loaded => {
    timeline = loaded;
    turns = loaded.turns ?? [];
    clockOffset = Date.parse(loaded.now) - Date.now();
    onTimeline(loaded);
    return draw();
  });
  const present = () => ({ timeline, callBegan, preview: preview.text, now: Date.now() + clockOffset });
  const isLive = turn => !before && isUnderWay(turn, turns, timeline);

  async function load() {
    try {
      return await callTurns('timeline', { conversation: id, before, turns: turnsOnAPage });
    } catch (problem) {
      if (problem.status === 404 && !route.signal.aborted) onTimeline({ events: [], turns: [] });
      throw problem;
    }
  }

  function cardOf(turn) {
    if (!needsCard(turn)) return turnRemarks(turn);
    return turnCard(turn, {
      conversation: id,
      width: chartWidth(panel.element),
      present: isLive(turn) ? present() : undefined,
      retry: turn.failure && failureButtons(turn.failure, panel.refresh),
    });
  }

  function draw() {
    const state = html('section', { class: 'card state', 'aria-label': 'State' }, stateLine(present(), panel.refresh));
    if (!isOperator()) return [state, thread(id, turns), tools, pager(route, timeline.next)];
    return [
      state, tools, agentFacts(timeline),
      turns.map((turn, index) => [cardOf(turn), idleGap(turns[index - 1], turn)]).reverse(),
      pager(route, timeline.next),
    ];
  }

  // Only what moves is drawn again, however long the page is.
  function animate() {
    const state = panel.element.querySelector('.state');
    if (!state || timeline.state === 'idle' || panel.element.dataset.stale) return;
    patch(state, stateLine(present(), panel.refresh));
    if (!isOperator()) return;
    for (const turn of turns.filter(needsCard).filter(isLive)) {
      morph(panel.element.querySelector(`.turn[data-key="${turn.steps[0].seq}"]`), cardOf(turn));
    }
  }

  addEventListener('stored', panel.refresh, { signal: route.signal });
  watchEvents(route.signal, id, heard => {
    const { event, at } = heard;
    preview = previewAfter(preview, heard);
    if (event === 'delta') return;
    if (event === 'generating') callBegan = Date.parse(at);
    panel.refresh();
    // The receipt that follows a commit has no event of its own.
    if (event === 'replied') sleep(250).then(panel.refresh);
  });
  whileVisible(route.signal, visible => {
    const frames = setInterval(animate, matchMedia('(prefers-reduced-motion)').matches ? 1000 : 60);
    visible.addEventListener('abort', () => clearInterval(frames));
  });
  addEventListener('resize', () => panel.element.querySelector('.state') && patch(panel.element, draw()), { signal: route.signal });
  return panel;
}

// A preview stops growing once a delta has been missed, since its words would have a hole.
function previewAfter(preview, { event, draft, index = 0, text }) {
  if (event !== 'delta') return ['waiting', 'changed'].includes(event) ? preview : noPreview;
  if (index === 0) return { draft, next: 1, text };
  return draft === preview.draft && index === preview.next ? { draft, next: index + 1, text: preview.text + text } : preview;
}

function isUnderWay(turn, turns, timeline) {
  if (!turn.result) return timeline.pending > 0;
  return ['delivering', 'retrying'].includes(timeline.state) && turn === turns.findLast(other => other.result);
}

function chartWidth(panel) {
  const cardPadding = parseFloat(getComputedStyle(document.documentElement).getPropertyValue('--pad'));
  return Math.max(240, panel.clientWidth - 2 * (cardPadding + 1));
}

function idleGap(earlier, later) {
  const gap = earlier && instant(later.steps[0].at) - instant(earlier.steps.at(-1).at);
  return gap >= idleGapFrom && html('p', { class: 'gap muted', 'data-key': later.steps[0].seq }, `quiet for ${duration(gap)}`);
}
