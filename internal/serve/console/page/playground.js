// A conversation of one's own, to type into and watch.

const playgroundKey = 'turngate.playground';
const burst = ['hi', 'I need a table', 'for four'];
const correction = 'sorry, make that five';
const typingPause = 700;
const correctionDelay = 550;

function playgroundView(route) {
  const stage = html('div', {}, notice('Nothing said yet', 'Send a few quick messages, or play the burst: three lines, then a correction while the model is drafting.'));
  let id = sessionStorage.getItem(playgroundKey);
  let panel, onTimeline, playing = false, sending = Promise.resolve();

  function watch() {
    const olderPagesRoute = { signal: route.signal, view: 'conversation', parameters: new URLSearchParams({ id }) };
    panel = liveConversation(olderPagesRoute, id, timeline => onTimeline?.(timeline));
    stage.replaceChildren(panel.element);
  }

  async function store(text) {
    id ??= `playground-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
    const { seq } = await callTurns('send', { conversation: id, text });
    if (route.signal.aborted) return seq;
    sessionStorage.setItem(playgroundKey, id);
    if (panel) panel.refresh();
    else watch();
    return seq;
  }

  // Requests could overtake each other, so each waits for the one before.
  function say(text) {
    const stored = sending.then(() => store(text));
    sending = stored.catch(problem => toast('bad', `Not sent. ${problem.message}`));
    return stored;
  }

  function windowClosedAfter(seq) {
    return new Promise(resolve => {
      onTimeline = ({ state, events }) => events.at(-1).seq >= seq && !['waiting', 'queued'].includes(state) && resolve();
    });
  }

  async function playBurst() {
    let seq;
    for (const text of burst) {
      if (seq) await sleep(typingPause);
      if (route.signal.aborted) return;
      seq = await say(text);
    }
    await windowClosedAfter(seq);
    await sleep(correctionDelay);
    if (!route.signal.aborted) await say(correction);
  }

  async function play({ currentTarget: button }) {
    if (playing) return;
    button.ariaDisabled = playing = true;
    await playBurst().catch(() => {}); // say has reported it.
    button.ariaDisabled = playing = false;
  }

  function submit({ text }, composer) {
    composer.reset();
    say(text).catch(() => { composer.elements.text.value ||= text; });
  }

  function startOver() {
    sessionStorage.removeItem(playgroundKey);
    navigate();
  }

  if (id) watch();
  return [
    heading('Playground', 'This is a real conversation: it calls your model, and its replies go to your receivers.',
      html('div', { class: 'row' },
        html('button', { type: 'button', onclick: play }, 'Play a burst'),
        html('button', { type: 'button', onclick: startOver }, 'Start over'))),
    form({ class: 'row composer' }, submit, textField('text', 'Type a message', { required: true, 'data-focus': true }), html('button', { class: 'primary' }, 'Send')),
    stage,
  ];
}
