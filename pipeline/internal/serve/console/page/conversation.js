// One conversation, live: why it waits, what an operator can do, and its turns, the newest first.

const timelinePause = 2000;
const turnsOnAPage = 20;
const idleGapFrom = 60_000;
const noPreview = { text: '' };

function conversationView(route) {
  const id = route.parameters.get('id') ?? '';
  const answer = answerBox(route.signal, id);
  return [heading(id, html('a', { href: lastList }, '← All conversations')), liveConversation(route, id, answer.follow, answer.elements).element];
}

// liveConversation returns a panel that follows one conversation. tools are elements that go under its state, and are never drawn anew.
function liveConversation(route, id, onTimeline, tools) {
  const before = sequenceCursorOf(route);
  let timeline, turns, clockOffset, callBegan, preview = noPreview;
  const panel = livePanel(route.signal, timelinePause, () => callTurns('timeline', { conversation: id, before, turns: turnsOnAPage }), loaded => {
    timeline = loaded;
    turns = loaded.turns ?? [];
    clockOffset = Date.parse(loaded.now) - Date.now();
    onTimeline(loaded);
    return draw();
  });
  const present = () => ({ timeline, callBegan, preview: preview.text, now: Date.now() + clockOffset });
  const isLive = turn => !before && isUnderWay(turn, turns, timeline);

  function cardOf(turn) {
    if (!needsCard(turn)) return turnRemarks(turn);
    return turnCard(turn, {
      width: chartWidth(panel.element),
      present: isLive(turn) ? present() : undefined,
      retry: isOperator() && turn.failure && failureButtons(turn.failure, panel.refresh),
    });
  }

  function draw() {
    return [
      html('section', { class: 'card state', 'aria-label': 'State' }, stateLine(present(), panel.refresh)),
      tools, agentFacts(timeline),
      turns.map((turn, index) => [cardOf(turn), idleGap(turns[index - 1], turn)]).reverse(),
      pager(route, timeline.next),
    ];
  }

  // Only what moves is drawn again, however long the page is.
  function animate() {
    const state = panel.element.querySelector('.state');
    if (!state || timeline.state === 'idle' || panel.element.dataset.stale) return;
    patch(state, stateLine(present(), panel.refresh));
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
