// Talks to the server. Operations take ids in JSON, since a browser would rewrite some of them in a path.

// The bots of one host share an origin, and none may get another's token or unsent messages.
const storageKey = name => `turngate.${name}${location.pathname.replace(/\/$/, '')}`;
const tokenKey = storageKey('token');
const requestTimeout = 20_000;
const reconnectAfter = 2000;

class Problem extends Error {
  // A status of 0 means that nothing answered.
  constructor(status, detail, refusals = []) {
    super(detail);
    this.status = status;
    this.refusals = refusals;
  }
}

function authorization() {
  const token = sessionStorage.getItem(tokenKey);
  // A header holds bytes, and the server compares them as UTF-8.
  return token ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` } : {};
}

async function request(url, { timeout = requestTimeout, ...options } = {}) {
  const sent = authorization();
  let response, body;
  try {
    response = await fetch(url, { ...options, headers: sent, cache: 'no-store', signal: AbortSignal.timeout(timeout) });
    body = await response.json();
  } catch {
    throw new Problem(0, response ? `The server answered ${response.status}, and not as turngate does.` : 'The server does not answer.');
  }
  if (!response.ok) throw refusalIn(response, body, sent);
  return body;
}

// refusalIn also has the token asked for, if the one that was sent is refused and is still the tab's.
function refusalIn({ status, statusText }, body, sent) {
  if (status === 401 && sent.Authorization === authorization().Authorization) dispatchEvent(new Event('unauthorized'));
  return new Problem(status, sentence(body.detail ?? statusText), body.refusals ?? (body.reason && [body]));
}

// A browser rewrites the ids "." and ".." in a path, so those have none.
function conversationPath(id) {
  return !['.', '..'].includes(id) && `v1/conversations/${encodeURIComponent(id)}`;
}

// fetchFile returns a file's content, or its address if it was sent as one. It gives up on a file of more than most bytes.
async function fetchFile(path, { signal, most = Infinity } = {}) {
  const sent = authorization();
  let size = 0;
  const transform = (chunk, stream) => (size += chunk.length) > most ? stream.error() : stream.enqueue(chunk);
  try {
    const response = await fetch(`${path}?redirect=false`, { headers: sent, cache: 'no-store', redirect: 'error', signal });
    if (!response.ok) throw refusalIn(response, await response.json(), sent);
    if (response.status === 204) return { address: response.headers.get('Location') };
    return { content: await new Response(response.body.pipeThrough(new TransformStream({ transform }))).blob() };
  } catch (error) {
    if (error instanceof Problem) throw error;
    throw size > most ? new Problem(413, 'It is too large to show here.') : new Problem(0, 'It could not be fetched.');
  }
}

function callTurns(operation, body) {
  return request(`v1/turns/${operation}`, { method: 'POST', body: JSON.stringify(body) });
}

function callGate(operation, body) {
  return request(`v1/gate/${operation}`, { method: 'POST', body: JSON.stringify(body) });
}

function sleep(milliseconds) {
  return new Promise(resolve => setTimeout(resolve, milliseconds));
}

// whileVisible runs work each time that the tab is shown, with a signal that ends when it is hidden.
function whileVisible(signal, work) {
  let shown;
  const follow = () => {
    shown?.abort();
    shown = new AbortController();
    if (!document.hidden) work(AbortSignal.any([signal, shown.signal]));
  };
  document.addEventListener('visibilitychange', follow, { signal });
  follow();
}

// poll loads now, and then after each pause. Loads never overlap, so an old answer cannot
// replace a newer one. It returns a function that asks for the next load at once.
function poll(signal, pause, load) {
  let timer, busy = false, again = false;
  async function refresh() {
    clearTimeout(timer);
    again = busy;
    if (busy || signal.aborted || document.hidden) return;
    busy = true;
    const started = performance.now();
    try {
      await load();
    } finally {
      busy = false;
      const pauseIfSlow = 4 * (performance.now() - started);
      timer = setTimeout(refresh, again ? 0 : Math.max(pause, Math.min(pauseIfSlow, requestTimeout)));
    }
  }
  whileVisible(signal, refresh);
  addEventListener('recovered', refresh, { signal });
  return refresh;
}

// watchEvents passes on a conversation's live events. They can be lost, so its caller polls too.
function watchEvents(signal, id, onEvent) {
  if (!conversationPath(id)) return;
  whileVisible(signal, async visible => {
    while (!visible.aborted) {
      // The poll reports an outage.
      await readEvents(`${conversationPath(id)}/events`, visible, onEvent).catch(() => {});
      await sleep(reconnectAfter);
    }
  });
}

// EventSource cannot send the token.
async function readEvents(url, signal, onEvent) {
  const response = await fetch(url, { headers: authorization(), cache: 'no-store', signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = '', chunk; !(chunk = await reader.read()).done;) {
    const lines = (rest + chunk.value).split('\n');
    rest = lines.pop();
    for (const line of lines) {
      if (line.startsWith('data: ')) onEvent(JSON.parse(line.slice('data: '.length)));
    }
  }
}
