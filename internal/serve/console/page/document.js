// One document: its versions and refusals, and what the chosen one changed or missed.

const diffLinesShown = 2000;
const refusalCauses = {
  stale: 'Its base was not the current version.',
  exists: 'It tried to create a document that existed.',
  deleted: 'The document that it was based on had been deleted.',
  overlap: 'Merging it would have dropped another writer’s change.',
  no_anchor: 'The text that it meant to replace was missing, or not unique.',
  reserved: 'Another agent had reserved the document.',
  reservation_lost: 'Its reservation had expired, or was used.',
  no_base: 'It did not say which version its author had seen.',
  missing: 'There was no document to change.',
  inapplicable: 'It did not fit the document.',
  oversized: 'The result would have been too large.',
};

function documentView(route) {
  const path = route.parameters.get('path') ?? '';
  let chosen, inspected;

  async function load() {
    const trail = await callGate('log', { path, before: sequenceCursorOf(route), limit: pageSize });
    chosen ??= trail.entries[0];
    const entry = chosen;
    if (entry && inspected?.entry !== entry) inspected = { entry, ...await inspect(path, entry) };
    return trail;
  }

  function choose(entry) {
    chosen = entry;
    panel.refresh();
    panel.element.querySelector('.inspector').scrollIntoView({ block: 'nearest' });
  }

  const panel = livePanel(route.signal, listPause, load, ({ entries, next }) => [
    inspected && html('div', { class: 'columns trail' },
      html('ol', { class: 'card flush', 'aria-label': 'Versions and refusals' }, entries.map(entry => trailItem(entry, inspected.entry, choose))),
      inspector(inspected)),
    pager(route, next),
  ]);
  return [heading(path, html('a', { href: routeTo('documents') }, '← All documents')), panel.element];
}

// A refused write is not kept, so for one the diff is what its author had not seen.
async function inspect(path, { version, previous, base, operation }) {
  const [from, to] = version ? [previous, version] : [base, previous];
  const unlessRefused = problem => {
    if (problem.status === 0 || problem.status >= 500) throw problem;
  };
  const [difference, stored] = await Promise.all([
    from < to ? callGate('diff', { path, from, to }).catch(unlessRefused) : undefined,
    version && operation !== 'delete' ? callGate('get', { path, version }) : undefined,
  ]);
  return { difference, stored };
}

function trailKey(entry) {
  return entry.version ?? `${entry.at} ${entry.agent}`;
}

function entryBadge({ refused, merged, operation }) {
  if (refused) return badge('bad', refused.replace('_', ' '));
  return merged ? badge('busy', 'merged') : badge(operation === 'delete' ? 'warn' : 'good', operation === 'delete' ? 'deleted' : 'accepted');
}

function entryTitle({ version }) {
  return version ? `Version ${version}` : 'Refused';
}

function trailItem(entry, shown, choose) {
  return html('li', { 'data-key': trailKey(entry) },
    html('button', { type: 'button', 'aria-current': trailKey(entry) === trailKey(shown) && 'true', onclick: () => choose(entry) },
      html('strong', {}, entryTitle(entry)), entryBadge(entry),
      html('span', { class: 'muted' }, entry.operation.replace('_', ' '), ' by ', agentName(entry.agent)),
      html('span', { class: 'muted' }, ago(entry.at))));
}

function inspector({ entry, difference, stored }) {
  const facts = [dateAndTime(entry.at), entry.base && `based on version ${entry.base}`, `tokens${entry.refused ? ' wasted' : ''}: ${tokenCount(entry.tokens)}`];
  return html('section', { class: 'card stack inspector', 'aria-label': 'The chosen entry' },
    html('div', {}, html('h2', {}, entryTitle(entry), ' · ', agentName(entry.agent)), html('p', { class: 'muted' }, facts.filter(Boolean).join(' · '))),
    entry.refused && html('p', { class: 'error' }, refusalCauses[entry.refused] ?? entry.refused),
    difference && [
      html('h3', {}, entry.refused ? `What it had not seen: version ${difference.from} to ${difference.to}` : `Changes since version ${difference.from}`),
      diffBlock(difference.diff),
    ],
    stored && [html('h3', {}, `Content, ${byteSize(entry.size)}`), contentBlock(stored)]);
}

function diffBlock(diff) {
  if (!diff) return html('p', { class: 'muted' }, 'The content is the same.');
  const lines = diff.replace(/^--- .*\n\+\+\+ .*\n/, '').replace(/\n$/, '').split('\n');
  const styleOf = line => ({ '+': 'added', '-': 'removed', '@': 'muted' })[line[0]];
  return html('pre', { class: 'diff', tabindex: 0, 'data-key': 'diff' },
    lines.slice(0, diffLinesShown).map(line => html('span', { class: styleOf(line) }, `${line}\n`)),
    lines.length > diffLinesShown && html('span', { class: 'muted' }, `… and ${count(lines.length - diffLinesShown, 'more line')}`));
}

function contentBlock({ content, base64 }) {
  if (base64 || !content) return html('p', { class: 'muted' }, base64 ? 'It is not plain text.' : 'It is empty.');
  return html('pre', { class: 'content', tabindex: 0, 'data-key': 'content' }, content);
}
