// What has been typed and is not yet stored. Each text keeps one id, so the server stores it once however often it is sent.

const outboxKey = storageKey('outbox');
const resendAfter = 1000;
const outbox = JSON.parse(sessionStorage.getItem(outboxKey) ?? '[]');
let draining = false;

function randomId(prefix, words) {
  return `${prefix}-${[...crypto.getRandomValues(new Uint32Array(words))].map(word => word.toString(36)).join('')}`;
}

// post queues a send or a say, and returns its id. A 'stored' event follows.
function post(operation, body) {
  const id = randomId('console', 3);
  outbox.push({ operation, body: { ...body, id } });
  saveOutbox();
  drainOutbox();
  return id;
}

function saveOutbox() {
  if (outbox.length > 0) sessionStorage.setItem(outboxKey, JSON.stringify(outbox));
  else sessionStorage.removeItem(outboxKey);
  dispatchEvent(new Event('outbox'));
}

function removeFromOutbox(item) {
  outbox.splice(outbox.indexOf(item), 1);
  saveOutbox();
}

// Requests could overtake each other, so each waits for the one before. A conversation that fails goes to the back.
async function drainOutbox() {
  if (draining) return;
  draining = true;
  for (let item; (item = outbox.find(other => !other.refused));) {
    try {
      const { seq } = await callTurns(item.operation, item.body);
      removeFromOutbox(item);
      dispatchEvent(new CustomEvent('stored', { detail: { ...item.body, seq } }));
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

// unsentList shows a conversation's part of the outbox.
function unsentList(signal, conversation) {
  const list = html('ul', { class: 'unsent', 'data-key': 'unsent', 'aria-label': 'Not sent yet', 'aria-live': 'polite' });
  const draw = () => patch(list, outbox.filter(item => item.body.conversation === conversation).map(unsentItem));
  addEventListener('outbox', draw, { signal });
  draw();
  return list;
}

function unsentItem(item) {
  const { body, problem, refused } = item;
  return html('li', { class: problem ? null : 'loading', 'data-key': body.id },
    html('span', { class: 'said', dir: 'auto' }, body.text),
    html('span', { class: problem ? 'error' : 'muted' }, refused ? `Not sent. ${problem}` : problem ? `${problem} Trying again.` : 'Sending…'),
    refused && html('button', { type: 'button', class: 'quiet', onclick: () => removeFromOutbox(item) }, 'Discard'));
}

addEventListener('entered', drainOutbox);
