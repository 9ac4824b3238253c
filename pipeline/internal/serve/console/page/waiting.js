// The people who are owed a human's answer, the longest wait first.

const longWait = 15 * 60_000;

function waitingView(route) {
  lastList = routeTo(route.view, route.parameters);
  const load = () => callTurns('list', { state: 'waiting', before: sequenceCursorOf(route), limit: pageSize });

  function draw({ conversations, next, waiting }) {
    if (leaveEmptyPage(route, conversations)) return null;
    drawWaitingCount(waiting);
    if (conversations.length === 0) {
      return notice('Nobody is waiting', 'People are listed here when the bot hands over, or when they write during a pause.');
    }
    return [table('Waiting', waitingColumns(list.refresh), conversations, row => row.id, Boolean(next)), pager(route, next, ['Longer', 'Shorter'])];
  }

  const list = livePanel(route.signal, listPause, load, draw);
  return [heading('Waiting', 'People who are owed a human’s answer, the longest wait first.'), list.element];
}

function waitingColumns(refresh) {
  // A row that has left the queue shows no name and no words, since they may have been erased.
  const person = ({ id, name, waiting, gone }) => [
    conversationLink(id, !gone && name),
    html('p', { class: 'excerpt last-words', dir: 'auto' }, gone || !waiting.text ? '…' : `“${shorten(waiting.text, 140)}”`),
  ];
  const cause = ({ waiting, paused }) => [waiting.handover ? 'handed over' : 'wrote during a pause', !paused && ', and the pause is over'];
  const wait = row => html('div', { class: 'row choices wait' },
    row.gone ? badge('good', 'settled') : waitBadge(row.waiting), dismissWaitButton(row, refresh, row.gone));
  return [
    { title: 'Person and last words', class: 'wide', cell: person },
    { title: 'Why', class: 'muted optional', cell: cause },
    { title: 'Waiting', class: 'numeric', cell: wait },
  ];
}

function waitBadge({ since }, label = '') {
  const length = Date.now() - Date.parse(since);
  return badge(length < longWait ? 'busy' : 'bad', label + (length < 60_000 ? '< 1 min' : duration(length)));
}

// The dismissal reaches only as far as what was shown when the button was pressed.
function dismissWaitButton({ id: conversation, name, waiting, failed }, refresh, disabled) {
  const warning = waiting && [
    html('p', {}, html('bdi', {}, name || conversation), ' leaves the queue without an answer.'),
    waiting.text && html('blockquote', { dir: 'auto' }, shorten(waiting.text, 400)),
    failed && isOperator() && html('p', {}, 'The failures in this conversation are dismissed too.'),
  ];
  const dismiss = () => callTurns('dismiss', { conversation, through: waiting.through }).finally(refresh);
  return actionButton('Dismiss', 'Dismissed.', dismiss, { warning, disabled: disabled || !waiting });
}

// Resume offers to give the bot what a pause has kept from it. The offer outlasts the pause.
function resumeButton({ id: conversation, paused, waiting }, refresh) {
  const resume = answer => callTurns('resume', { conversation, answer }).finally(refresh);
  if (!waiting?.left) return actionButton('Resume', 'Resumed. The next message will be answered.', () => resume(false), { disabled: !paused });
  const left = `the ${count(waiting.left, 'message')} that nobody has answered`;
  const answering = 'The bot is answering.';
  if (!paused) return actionButton('Let the bot answer', answering, () => resume(true), { warning: html('p', {}, `The bot gets ${left}.`) });
  const choice = html('input', { type: 'checkbox', checked: true });
  const warning = [html('label', { class: 'choice' }, choice, `Let the bot answer ${left}`), html('p', { class: 'muted' }, 'Otherwise the person stays in the queue.')];
  const done = () => choice.checked ? `Resumed. ${answering}` : 'Resumed. The person is still waiting.';
  return actionButton('Resume', done, () => resume(choice.checked), { warning });
}

// Staff may not read the status, but every list has the count.
async function showWaitingCount(status) {
  const counted = isOperator() ? status : await callTurns('list', { state: 'waiting', limit: 1 }).catch(() => null);
  if (counted) drawWaitingCount(counted.waiting);
}

function drawWaitingCount(waiting) {
  patch(document.querySelector('.top nav a[href="#/waiting"]'), 'Waiting', waiting > 0 && html('span', { class: 'count people' }, number(waiting)));
}
