// Routes, and shows the server's health.

const statusPause = 2000;
// The server gives up on NATS sooner than this, so a longer silence is its own.
const statusTimeout = 3000;
// places has how far each address was scrolled when it was left.
const places = new Map();
let shownView, wasDown = false;
let viewLifetime = new AbortController();

function currentRoute() {
  const [, view, query] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { view: view || 'conversations', parameters: new URLSearchParams(query) };
}

function viewOf(name) {
  if (isHostPage()) return { build: botsView };
  switch (name) {
    case 'conversations': return { section: name, build: conversationsView };
    case 'conversation': return { section: 'conversations', build: conversationView };
    case 'waiting': return { section: name, build: waitingView };
    case 'failures': return { section: name, build: troubleView };
    case 'usage': return { section: name, build: usageView };
    case 'documents': return { section: name, build: documentsView };
    case 'document': return { section: 'documents', build: documentView };
    case 'playground': return { section: name, build: playgroundView };
    default: return { build: () => [heading('No such page'), notice('Nothing is at this address', 'Choose a section above.')] };
  }
}

function mount(content) {
  const main = document.querySelector('main');
  main.replaceChildren(...nodesOf([content]));
  document.title = `${main.querySelector('h1').textContent} · turngate`;
  scrollTo(0, 0);
  (main.querySelector('[data-focus]') ?? main.querySelector('h1')).focus({ preventScroll: true });
}

function refusedView() {
  return [heading('Not for staff'), notice('This page needs the operator’s token', 'Choose a section above.')];
}

function navigate() {
  if (!role) return;
  viewLifetime.abort();
  viewLifetime = new AbortController();
  const route = { ...currentRoute(), signal: viewLifetime.signal };
  const { section, build } = viewOf(route.view);
  for (const link of document.querySelectorAll('.top nav a')) {
    link.ariaCurrent = link.hash === routeTo(section) ? 'page' : null;
  }
  const field = document.activeElement?.name;
  mount(section && !mayOpen(section) ? refusedView() : build(route));
  if (route.view === shownView) returnToField(field);
  else returnToPlace(route.signal);
  shownView = route.view;
  if (!isHostPage()) whileVisible(route.signal, watchHealth);
}

// A search makes its view anew, and the typing goes on where it ended.
function returnToField(name) {
  const field = name && document.getElementsByName(name)[0];
  if (!field) return;
  field.focus();
  field.setSelectionRange?.(field.value.length, field.value.length);
}

// Coming back from another view, a list is where it was left, once it is long enough for that.
function returnToPlace(signal) {
  const place = places.get(location.hash || routeTo('conversations'));
  if (place) addEventListener('drawn', () => scrollTo(0, place), { signal, once: true });
}

// Unlike a poll, this does not slow down for a slow server.
async function watchHealth(signal) {
  while (!signal.aborted) {
    await showHealth(signal);
    await sleep(statusPause);
  }
}

async function showHealth(signal) {
  const status = await request(isOperator() ? 'v1/status' : 'v1/access', { timeout: statusTimeout }).catch(problem => problem);
  if (signal.aborted) return;
  const down = status instanceof Problem;
  showOutage(down && status);
  patch(document.getElementById('health'), hostLink(),
    down ? badge('bad', 'Offline') : badge(status.nats?.current < status.nats?.replicas ? 'warn' : 'good', `Live · ${status.namespace}`),
    sessionStorage.getItem(tokenKey) && html('button', { type: 'button', class: 'quiet', onclick: signOut }, 'Sign out'));
  if (wasDown && !down) dispatchEvent(new Event('recovered'));
  wasDown = down;
  if (down) return;
  showWaitingCount(status);
  if (!isOperator()) return;
  const trouble = status.failures + status.retrying;
  patch(document.querySelector('.top nav a[href="#/failures"]'), 'Trouble', trouble > 0 && html('span', { class: 'count' }, number(trouble)));
  dispatchEvent(new CustomEvent('status', { detail: status }));
}

function showOutage(problem) {
  patch(document.getElementById('outage'), problem && html('p', {}, problem.message, ' The console keeps trying.'));
}

addEventListener('hashchange', ({ oldURL }) => {
  places.set(new URL(oldURL).hash || routeTo('conversations'), scrollY);
  navigate();
});
