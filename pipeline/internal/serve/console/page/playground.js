// A conversation of one's own, to type into and watch.

const playgroundKey = storageKey('playground');
const burst = ['hi', 'I need a table', 'for four'];
const correction = 'sorry, make that five';
const typingPause = 700;
const correctionDelay = 550;

function playgroundView(route) {
  const stage = html('div', {}, notice('Nothing said yet', 'Send a few quick messages, or play the burst: three lines, then a correction while the model is drafting.'));
  const id = sessionStorage.getItem(playgroundKey) ?? randomId('playground', 1);
  let panel, onTimeline, playing = false;

  function watch() {
    const olderPagesRoute = { signal: route.signal, view: 'conversation', parameters: new URLSearchParams({ id }) };
    panel ??= liveConversation(olderPagesRoute, id, timeline => onTimeline?.(timeline));
    if (!panel.element.isConnected) stage.replaceChildren(panel.element);
  }

  // say returns the message's sequence, once it is stored.
  function say(text) {
    sessionStorage.setItem(playgroundKey, id);
    const message = post('send', { conversation: id, text });
    return new Promise(resolve => addEventListener('stored', ({ detail }) => detail.id === message && resolve(detail.seq), { signal: route.signal }));
  }

  function windowClosedAfter(seq) {
    return new Promise(resolve => {
      onTimeline = ({ state, turns }) => turns.some(turn => turn.steps.some(step => step.seq === seq)) && !['waiting', 'queued'].includes(state) && resolve();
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
    await playBurst();
    button.ariaDisabled = playing = false;
  }

  function submit({ text }, composer) {
    composer.reset();
    say(text);
  }

  function startOver() {
    sessionStorage.removeItem(playgroundKey);
    navigate();
  }

  addEventListener('stored', ({ detail }) => detail.conversation === id && watch(), { signal: route.signal });
  if (sessionStorage.getItem(playgroundKey)) watch();
  return [
    heading('Playground', 'This is a real conversation: it calls your model, and its replies go to your receivers.',
      html('div', { class: 'row' },
        html('button', { type: 'button', onclick: play }, 'Play a burst'),
        html('button', { type: 'button', onclick: startOver }, 'Start over'))),
    form({ class: 'row composer' }, submit, textField('text', 'Type a message', { required: true, 'data-focus': true }), html('button', { class: 'primary' }, 'Send')),
    unsentList(route.signal, id), stage,
  ];
}
