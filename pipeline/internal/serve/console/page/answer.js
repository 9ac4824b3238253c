// The box in which a person is answered.

// answerBox returns its elements, and follow, which takes each timeline that is loaded.
// Staff always have it. An operator has it during a pause, and for as long as it has words in it.
function answerBox(route, conversation) {
  const { signal } = route;
  let seen = drafts.get(conversation)?.seen ?? 0;
  const words = html('textarea', { name: 'answer', rows: 2, dir: 'auto', 'aria-label': 'Your answer', placeholder: 'Answer the person. Enter sends it.', oninput: keep, onkeydown });
  words.value = drafts.get(conversation)?.text ?? '';
  const hint = html('p', { class: 'muted', hidden: true }, 'The bot is not paused, so it will answer their next message.');
  const box = form({ class: 'answer', hidden: !words.value }, send, words, nameField(), html('button', { class: 'primary' }, 'Send'), hint);
  // An answer is here from when it is stored until a timeline has it.
  const stored = html('ul', { class: 'unsent', 'data-key': 'stored' });

  function keep() {
    keepDraft(conversation, words.value, seen);
  }

  function write(text) {
    words.value = text;
    keep();
  }

  function onkeydown(event) {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.requestSubmit();
  }

  function send({ answer, author }) {
    if (!answer.trim()) return;
    post('say', { conversation, role: 'staff', author, text: answer }, seen);
    write('');
    if (cursorOf(route)) location.hash = routeTo('conversation', { id: conversation });
  }

  function takeBack(text) {
    write([text, words.value].filter(Boolean).join('\n'));
    box.hidden = false;
    words.focus();
  }

  function follow(timeline) {
    if (!cursorOf(route)) forgetWords(conversation, other => isErasedSince(other, timeline));
    removeFromOutbox(item => item.body.conversation === conversation && sayIn(timeline, item.body.id));
    const exists = timeline.events.length > 0;
    seen = Math.max(seen, timeline.events.at(-1)?.seq ?? 0);
    patch(stored, [...stored.children].filter(line => exists && Number(line.dataset.key) > seen));
    hint.hidden = Boolean(timeline.paused);
    box.hidden = isOperator() && !timeline.paused && !timeline.waiting && !words.value;
  }

  addEventListener('erased', ({ detail }) => detail === conversation && write(''), { signal });
  addEventListener('stored', ({ detail }) => {
    if (detail.conversation !== conversation || detail.seq <= seen) return;
    stored.append(html('li', { 'data-key': detail.seq }, html('span', { class: 'said', dir: 'auto' }, detail.text), html('span', { class: 'muted' }, 'Sending…')));
  }, { signal });
  return { elements: [stored, unsentList(signal, conversation, takeBack), box], follow };
}

function nameField() {
  const key = storageKey('name');
  return textField('author', 'Your name', { value: sessionStorage.getItem(key), oninput: ({ target }) => sessionStorage.setItem(key, target.value) });
}

addEventListener('signedout', () => sessionStorage.removeItem(storageKey('name')));
