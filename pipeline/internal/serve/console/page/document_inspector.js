// The chosen entry of a document's history: what it changed or missed, and what was written with it.

const refusalCauses = {
  stale: 'Its base was not the current version.',
  exists: 'It tried to create a document that existed.',
  deleted: 'The document that it was based on had been deleted.',
  overlap: 'Merging it would have dropped another writer’s change.',
  no_anchor: 'The text that it meant to replace was missing, or not unique.',
  reserved: 'Another agent had reserved the document.',
  reservation_lost: 'Its reservation had expired, or was used or broken.',
  no_base: 'It did not say which version its author had seen.',
  missing: 'There was no document to change.',
  inapplicable: 'It did not fit the document.',
  obstructed: 'One path would have been both a document and a folder.',
  oversized: 'The result would have been too large.',
};

// readIfKept has no answer if what it asks for is no longer kept.
function readIfKept(operation, body) {
  return callGate(operation, body).catch(problem => {
    if (problem.status !== 400 && problem.status !== 404) throw problem;
  });
}

async function revisionAt(path, seq) {
  const history = await readIfKept('history', { path, before: seq + 1, limit: 1 });
  return history?.entries.find(entry => entry.seq === seq);
}

// inspectRevision leaves out whatever is no longer kept.
async function inspectRevision(path, seq, against) {
  const read = (operation, body) => readIfKept(operation, { path, ...body });
  const entry = await revisionAt(path, seq);
  if (!entry) return {};
  const { version, operation, commit } = entry;
  const [from, to] = versionsToCompare(entry, against);
  const [difference, stored, together] = await Promise.all([
    from < to ? read('diff', { from, to }) : undefined,
    version && operation !== 'delete' ? read('get', { version }) : undefined,
    commit ? read('commit_of', { version }) : undefined,
  ]);
  // A move is stored as two versions, and the one that arrives stands for both.
  return { entry, difference, stored, writes: together?.entries.filter(write => !write.moved_to) ?? [] };
}

// A refused write is not kept, so for one the diff is what its author had not seen.
function versionsToCompare({ version, previous, base, moved_to: movedTo }, against) {
  if (!version) return [base, previous];
  if (against) return [Math.min(version, against), Math.max(version, against)];
  return movedTo ? [] : [previous, version];
}

function revisionLink(path, version, ...label) {
  return html('a', { href: routeTo('document', { path, entry: version }) }, label);
}

function revisionInspector(view) {
  const { path, entry, latest, stored, writes, choose } = view;
  const frame = (...parts) => html('section', { class: 'card stack inspector', 'aria-label': 'The chosen entry' }, parts);
  if (!entry) return frame(html('h2', {}, 'This entry is not kept'), html('p', { class: 'muted' }, 'It was removed, or never was this document’s. Choose another.'));
  const facts = [dateAndTime(entry.at), entry.base && `based on id ${entry.base}`, `tokens${entry.refused ? ' wasted' : ''}: ${tokenCount(entry.tokens)}`];
  return frame(
    html('div', {},
      html('h2', { class: 'marks' }, html('span', {}, revisionTitle(entry)), entry.version && versionId(entry.version), revisionBadges(entry, latest)),
      html('p', { class: 'muted' }, facts.filter(Boolean).join(' · '))),
    entry.refused && html('p', { class: 'error' }, refusalCauses[entry.refused] ?? entry.refused),
    entry.version < latest?.version && html('p', { class: 'replaced', 'data-key': 'replaced' },
      'This is not the current version. ', revisionTitle(latest), ', ', ago(latest.at), '. ',
      html('button', { type: 'button', class: 'link', onclick: () => choose({ entry: latest.version, against: null }) }, 'Show the latest')),
    entry.moved_from && html('p', {}, 'It came from ', documentLink(entry.moved_from), '.'),
    entry.moved_to && html('p', {}, 'It went to ', documentLink(entry.moved_to), ', with its history.'),
    entry.reverts && html('p', {}, entry.refused ? 'It tried to undo ' : 'It undid ', revisionLink(path, entry.reverts, versionId(entry.reverts)), '.'),
    entry.version && latest && html('div', { class: 'tools', 'data-key': 'tools' }, comparingButtons(view), mendingButtons(view)),
    view.obstacles?.length > 0 && obstacleList(view.obstacles),
    view.provenance?.sources.length > 0 && sourcesOf(view.provenance),
    writes.length > 1 && commitTable(view),
    changesOf(view),
    stored && [
      blockHeading('content', `Content, ${byteSize(entry.size)}`, 'Download', async () => saveFile(path, bytesOf(await callGate('get', { path, version: entry.version })))),
      contentBlock(stored),
    ]);
}

function comparingButtons({ entry, against, latest, choose }) {
  const button = (label, against) => html('button', { type: 'button', 'data-key': label, onclick: () => choose({ against }) }, label);
  if (against) return button('Stop comparing', null);
  return [entry.version < latest.version && button('Compare with current', latest.version), button('Compare with another', entry.version)];
}

function changesOf({ path, entry, against, difference }) {
  const comparing = Boolean(against && entry.version);
  if (comparing && against === entry.version) return html('p', { class: 'replaced' }, 'Now choose the other version in the history.');
  if (!difference) return (comparing || entry.version > entry.previous && !entry.moved_to) && html('p', { class: 'muted' }, 'The version to compare it with is not kept.');
  const { from, to } = difference;
  const title = entry.refused ? 'What it had not seen' : comparing ? `From id ${from} to id ${to}` : 'What it changed';
  const download = async () => saveFile(`${path}.${from}-${to}.diff`, (await callGate('diff', { path, from, to, uncut: true })).diff);
  return [blockHeading('diff', [title, ' ', (difference.added || difference.removed) && lineCounts(difference)], 'Download the diff', download), diffBlock(difference)];
}

function blockHeading(key, title, label, download) {
  return html('div', { class: 'heading', 'data-key': key }, html('h3', {}, title), actionButton(label, 'The download has begun.', download));
}

function commitTable({ writes }) {
  return html('div', { class: 'together', 'data-key': 'commit' }, table('The commit', [
    { title: `One commit of ${count(writes.length, 'document')}`, class: 'wide', cell: write => revisionLink(write.path, write.version, html('bdi', {}, write.path)) },
    { title: 'Change', cell: write => write.reverts ? 'Reverted' : writeVerbs[write.operation] },
  ], writes, write => write.version));
}

// sourcesOf shows what a version was committed from, and the changes that have made it stale.
function sourcesOf({ sources, changes = [] }) {
  const stale = sources.filter(source => source.stale);
  const state = ({ version, current, stale }) => current !== version ? badge('warn', 'changed') : stale ? badge('warn', 'stale') : badge('good', 'unchanged');
  return html('div', { class: 'stack sources', 'data-key': 'sources' },
    stale.length > 0 && html('p', { class: 'replaced' }, `This version is stale, because of ${number(stale.length)} of its ${count(sources.length, 'source')}.`),
    html('div', { class: 'together' }, table('Sources', [
      { title: 'Committed from', class: 'wide', cell: source => documentLink(source.path) },
      { title: 'As of', class: 'optional', cell: ({ version }) => version ? versionId(version) : 'absent' },
      { title: 'Now', cell: state },
    ], [...stale, ...sources.filter(source => !source.stale)], source => source.path)),
    changes.map(sourceChange));
}

function sourceChange({ path, source_of: sourceOf, from, cause, diff }) {
  return html('div', { class: 'stack', 'data-key': `${from} ${path}` },
    html('p', {}, documentLink(path), sourceOf && [', a source of ', documentLink(sourceOf)], `: ${cause}.`),
    diff && excerptOfDiff(diff));
}
