// What has been typed and is not yet stored. Each text keeps one id, so the server stores it once however often it is sent.

const outboxKey = storageKey('outbox');
const resendAfter = 1000;
let outbox = JSON.parse(sessionStorage.getItem(outboxKey) ?? '[]');
let draining = false;

function randomId(prefix, words) {
  return `${prefix}-${[...crypto.getRandomValues(new Uint32Array(words))].map(word => word.toString(36)).join('')}`;
}

// post queues a send or a say, and returns its id. A 'stored' event follows. seen is as in a draft.
function post(operation, body, seen) {
  const id = randomId('console', 3);
  outbox.push({ operation, body: { ...body, id }, seen });
  saveOutbox();
  drainOutbox();
  return id;
}

function saveOutbox() {
  if (outbox.length > 0) sessionStorage.setItem(outboxKey, JSON.stringify(outbox));
  else sessionStorage.removeItem(outboxKey);
  dispatchEvent(new Event('outbox'));
}

function removeFromOutbox(isDone) {
  if (!outbox.some(isDone)) return;
  outbox = outbox.filter(item => !isDone(item));
  saveOutbox();
}

// Requests could overtake each other, so each waits for the one before. A conversation that fails goes to the back.
async function drainOutbox() {
  if (draining) return;
  draining = true;
  for (let item; role && (item = outbox.find(other => !other.refused));) {
    try {
      const seq = await store(item);
      if (seq) dispatchEvent(new CustomEvent('stored', { detail: { ...item.body, seq } }));
      removeFromOutbox(other => other === item);
    } catch (problem) {
      item.problem = problem.message;
      item.refused = problem.status >= 400 && problem.status < 500 && ![401, 429].includes(problem.status);
      outbox.sort((a, b) => (a.body.conversation === item.body.conversation) - (b.body.conversation === item.body.conversation));
      saveOutbox();
      await sleep(resendAfter);
    }
  }
  draining = false;
}

// store returns an item's sequence, or nothing if it is no longer wanted. Before it sends an answer again, it looks at the log:
// the server remembers an id only for a while, and a say would bring an erased conversation back.
async function store(item) {
  const { operation, body, seen, tried } = item;
  if (tried && seen) {
    const timeline = await latestOf(body.conversation);
    forgetWords(body.conversation, other => isErasedSince(other, timeline));
    const stored = sayIn(timeline, body.id);
    if (stored || !outbox.includes(item)) return stored?.seq;
  }
  item.tried = true;
  saveOutbox();
  return (await callTurns(operation, body)).seq;
}

function sayIn({ events }, id) {
  return events.find(({ kind, entry }) => kind === 'say' && entry.id === id);
}

// unsentList shows a conversation's part of the outbox. With onEdit, the words of one that was refused can be taken back.
function unsentList(signal, conversation, onEdit) {
  const list = html('ul', { class: 'unsent', 'data-key': 'unsent', 'aria-label': 'Not sent yet', 'aria-live': 'polite' });
  const draw = () => patch(list, outbox.filter(item => item.body.conversation === conversation).map(item => unsentItem(item, onEdit)));
  addEventListener('outbox', draw, { signal });
  draw();
  return list;
}

function unsentItem(item, onEdit) {
  const { body, problem, refused } = item;
  const discard = () => removeFromOutbox(other => other === item);
  const edit = () => {
    onEdit(body.text);
    discard();
  };
  return html('li', { 'data-key': body.id },
    html('span', { class: 'said', dir: 'auto' }, body.text),
    html('span', { class: problem ? 'error' : 'muted' }, refused ? `Not sent. ${problem}` : problem ? `${problem} Trying again.` : 'Sending…'),
    refused && onEdit && html('button', { type: 'button', class: 'quiet', onclick: edit }, 'Edit'),
    refused && html('button', { type: 'button', class: 'quiet', onclick: discard }, 'Discard'));
}

addEventListener('entered', drainOutbox);
addEventListener('signedout', () => removeFromOutbox(() => true));
