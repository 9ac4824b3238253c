// Shows the files of messages and replies. An <img> cannot send the token, so each file is fetched and shown from memory,
// and is kept there only while it is near the screen or being listened to.

const largestShown = 32 << 20;
const fileTimeout = 120_000;
const players = { image: 'img', audio: 'audio', video: 'video' };
// A browser has few connections to a server, and the page needs some of them to stay live.
const fetchLanes = [Promise.resolve(), Promise.resolve()];
// fileViews has the view of each file on the page, by its path.
const fileViews = new Map();

function fileList(conversation, files = []) {
  const base = conversationPath(conversation);
  return files.length > 0 && html('div', { class: 'files' }, files.map(({ id, type, name }) => base
    ? html('stored-file', { 'data-key': `${base}/files/${id}`, 'data-type': type, 'data-name': name || type })
    : html('span', { class: 'muted' }, `[attached: ${name || type}]`)));
}

// A <stored-file> only holds a view's place, so that playback goes on when its line is drawn again or moves to another turn.
customElements.define('stored-file', class extends HTMLElement {
  connectedCallback() {
    const { key, type, name } = this.dataset;
    if (!fileViews.has(key)) fileViews.set(key, fileView(key, type, name));
    const { element } = fileViews.get(key);
    if (element.parentNode !== this) this.append(element);
  }

  disconnectedCallback() {
    const { key } = this.dataset;
    queueMicrotask(() => {
      const view = fileViews.get(key);
      if (!view || view.element.isConnected) return;
      fileViews.delete(key);
      view.close();
    });
  }
});

// No type with a "+" is shown, since SVG and any other XML could run as a page at the address of its blob.
function playableType(declared) {
  const type = declared.split(';')[0].trim().toLowerCase();
  return /^(image|audio|video)\/[\w.*-]+$/.test(type) ? type : undefined;
}

function fileView(path, declared, name) {
  const type = playableType(declared);
  const tag = players[type?.split('/')[0]];
  const stage = html('div', { class: `preview-of-file ${tag}`, hidden: !tag });
  const caption = html('figcaption', {});
  const element = html('figure', { class: 'file' }, stage, caption);
  let showing;

  function describe(...remarks) {
    patch(caption, html('bdi', {}, name), remarks);
  }

  function offerDownload(...remarks) {
    describe(html('button', { type: 'button', class: 'quiet', 'aria-label': `Download ${name}`, onclick: download }, 'Download'), remarks);
  }

  function offerLink(address) {
    stage.hidden = true;
    describe(outsideLink(address));
  }

  function fail({ status, message }) {
    stage.hidden = true;
    if (status === 404) return describe(html('span', { class: 'muted' }, 'This file is not kept.'));
    const mayPass = tag && (status === 0 || status >= 500);
    offerDownload(html('span', { class: 'error' }, message), mayPass && html('button', { type: 'button', class: 'quiet', onclick: show }, 'Try again'));
  }

  async function download() {
    describe(html('span', { class: 'muted' }, 'Downloading…'));
    try {
      const { address, content } = await fetchFile(path);
      if (address) return offerLink(address);
      saveAs(name, content);
      offerDownload();
    } catch (problem) {
      fail(problem);
    }
  }

  async function show() {
    release();
    showing = new AbortController();
    const { signal } = showing;
    stage.hidden = false;
    offerDownload();
    try {
      const { address, content } = await inLane(() => fetchFile(path, { most: largestShown, signal: AbortSignal.any([signal, AbortSignal.timeout(fileTimeout)]) }));
      if (signal.aborted) return;
      if (address) return offerLink(address);
      const src = URL.createObjectURL(content.slice(0, content.size, type));
      signal.addEventListener('abort', () => URL.revokeObjectURL(src));
      stage.append(player(tag, src, name, () => signal.aborted || fail(new Problem(415, 'This browser cannot show it.'))));
    } catch (problem) {
      if (!signal.aborted) fail(problem);
    }
  }

  function release() {
    showing?.abort();
    showing = undefined;
    stage.replaceChildren();
  }

  const nearness = new IntersectionObserver(changes => {
    const media = stage.querySelector('audio, video');
    if (stage.hidden || media?.played.length > 0 && !media.ended) return;
    if (!changes.at(-1).isIntersecting) release();
    else if (!showing) show();
  }, { rootMargin: '400px', scrollMargin: '400px' });

  function close() {
    nearness.disconnect();
    release();
  }

  nearness.observe(element);
  offerDownload();
  return { element, close };
}

function inLane(work) {
  const done = fetchLanes.shift().then(work);
  fetchLanes.push(done.then(() => {}, () => {})); // The lane must keep neither the file nor the failure.
  return done;
}

function player(tag, src, name, onerror) {
  if (tag !== 'img') return html(tag, { src, controls: true, 'aria-label': name, onerror });
  return html('button', { type: 'button', title: 'Enlarge', onclick: () => enlarge(src, name) }, html('img', { src, alt: name, onerror }));
}

function enlarge(src, name) {
  const dialog = html('dialog', { class: 'enlarged', 'aria-label': name, onclick: () => dialog.close(), onclose: () => dialog.remove() },
    html('img', { src, alt: name }), html('button', { type: 'button' }, 'Close'));
  document.body.append(dialog);
  dialog.showModal();
  viewLifetime.signal.addEventListener('abort', () => dialog.close());
}

// The address is a producer's, so the browser goes there only if it is asked to.
function outsideLink(address) {
  const url = URL.parse(address);
  return /^https?:$/.test(url?.protocol) && html('a', { href: url.href, target: '_blank', rel: 'noreferrer' }, `Open at ${url.host}`);
}

function saveAs(name, content) {
  const href = URL.createObjectURL(content.slice(0, content.size, 'application/octet-stream'));
  html('a', { href, download: name }).click();
  sleep(requestTimeout).then(() => URL.revokeObjectURL(href));
}
