// One document: its history, and which entry of that is chosen.

const writeVerbs = {
  create: 'Created', put: 'Replaced', append: 'Extended', edit: 'Edited', merge_patch: 'Patched', json_patch: 'Patched',
  delete: 'Deleted', move: 'Moved', revert: 'Reverted',
};

// The address has the chosen entry, the version that it is compared against, and the search.
function documentView(route) {
  const path = route.parameters.get('path') ?? '';
  const search = route.parameters.get('search') ?? '';
  const numberIn = name => Number(route.parameters.get(name)) || undefined;
  let rows, inspected, obstacles, reveal = false;

  // remember changes the address without building the view again, which keeps the reader's place.
  function remember(changes) {
    if (route.signal.aborted) return;
    const address = routeWith(route, changes);
    route.parameters = new URLSearchParams(address.split('?')[1]);
    window.history.replaceState(null, '', address);
  }

  function choose(changes) {
    remember(changes);
    reveal = true;
    showObstacles();
  }

  // Obstacles are the refusals of the last attempt to mend the chosen entry.
  function showObstacles(refusals) {
    obstacles = refusals;
    panel.refresh();
  }

  // Rows cost the server a read of each version, so they are loaded again only after a write or a purge.
  async function load() {
    const { entries: [newest], latest } = await callGate('history', { path, limit: 1 });
    // A purge takes the oldest entries with it, also one of a path that the document was moved from.
    if (!await areKept(path, [rows?.entries.at(-1)?.seq, inspected?.entry?.seq, inspected?.difference?.from])) rows = inspected = undefined;
    if (rows?.newest !== newest.seq) rows = await loadRevisions(route, path, search, newest.seq);
    if (!numberIn('entry')) remember({ entry: (rows.entries.find(entry => entry.version) ?? rows.entries[0] ?? newest).seq });
    const [seq, against] = [numberIn('entry'), numberIn('against')];
    if (!inspected?.entry || inspected.seq !== seq || inspected.against !== against) inspected = { seq, against, ...await inspectRevision(path, seq, against) };
    // A source can change while the document does not, so this is never kept.
    const provenance = inspected.stored && await readIfKept('sources', { path, version: inspected.entry.version });
    return { path, latest, choose, obstacles, showObstacles, provenance, ...inspected };
  }

  const panel = livePanel(route.signal, listPause, load, view => {
    if (reveal) requestAnimationFrame(() => panel.element.querySelector('.inspector h2')?.scrollIntoView({ block: 'nearest' }));
    reveal = false;
    return html('div', { class: 'trail' },
      html('div', { class: 'stack' }, revisionList(rows, search, view), pager(route, rows.next)),
      revisionInspector(view));
  });
  const find = ({ search }) => { location.hash = routeTo('document', { path, ...search.trim() && { search: search.trim() } }); };
  return [
    heading(path, pathCrumbs(path),
      form({ class: 'row', role: 'search' }, find,
        textField('search', 'Part of a line', { type: 'search', value: search }), html('button', {}, 'Search history'))),
    documentQueue(route, path), panel.element,
  ];
}

// areKept says whether a document's history still has the entries with those sequences.
async function areKept(path, seqs) {
  const entries = await Promise.all([...new Set(seqs)].filter(Boolean).map(seq => revisionAt(path, seq)));
  return entries.every(Boolean);
}

// loadRevisions fills a page, since the server ends a long search early. The answer's newest is the last write that it knows of.
async function loadRevisions(route, path, contains, newest) {
  const entries = [];
  let next = sequenceCursorOf(route);
  do {
    const part = await callGate('history', { path, contains, before: next, limit: pageSize - entries.length });
    entries.push(...part.entries);
    next = part.next;
  } while (contains && next && entries.length < pageSize && !route.signal.aborted);
  // On a cluster, the first page may have come from a replica that is a moment behind.
  return { entries, next, newest: contains || cursorOf(route) ? newest : entries[0].seq };
}

// All documents draw their versions' numbers from one counter, so the page shows them as ids.
function versionId(version) {
  return html('code', { class: 'version', title: 'The version’s id. Ids grow with every write to any document.' }, `id ${version}`);
}

function revisionTitle({ refused, reverts, moved_to: movedTo, operation, agent }) {
  if (refused) return ['Refused a write by ', agentName(agent)];
  return [reverts ? 'Reverted' : movedTo ? 'Moved away' : writeVerbs[operation] ?? operation, ' by ', agentName(agent)];
}

const refusalNames = {
  stale: 'out of date', exists: 'already there', overlap: 'clashed', no_anchor: 'text not found', reservation_lost: 'reservation lost',
  no_base: 'named no version', inapplicable: 'did not fit', oversized: 'too large',
};

function revisionBadges({ version, refused, outcome, commit, moved_from: movedFrom, moved_to: movedTo }, latest) {
  return [
    version !== undefined && version === latest?.version && badge('good', latest.operation === 'delete' ? 'latest' : 'current'),
    refused && badge('bad', refusalNames[refused] ?? refused),
    outcome === 'conflict' && badge('warn', 'conflict'),
    outcome === 'merged' && badge('busy', 'merged'),
    commit && !movedFrom && !movedTo && badge('plain', 'commit'),
  ];
}

function lineCounts({ added = 0, removed = 0 }) {
  return html('span', { class: 'lines', title: `${count(added, 'line')} added, and ${number(removed)} removed` },
    html('ins', {}, `+${number(added)}`), ' ', html('del', {}, `−${number(removed)}`));
}

function revisionList({ entries, next }, search, view) {
  if (entries.length === 0) return notice('No such change', search ? 'No version that is kept added or removed a line with that text.' : 'Nothing older is kept.');
  const label = 'Versions and refusals';
  const kept = steadyRows(label, entries, entry => entry.seq, Boolean(next)).shown.filter(entry => !entry.gone);
  return html('ol', { class: 'card flush', 'aria-label': label, 'data-list': label }, kept.map(entry => revisionItem(entry, view)));
}

function revisionItem(entry, { seq, against, latest, choose }) {
  return html('li', { 'data-key': entry.seq },
    html('button', { type: 'button', 'aria-current': entry.seq === seq && 'true', onclick: () => choose({ entry: entry.seq }) },
      html('strong', {}, revisionTitle(entry)), html('span', {}, isPresent(entry.added) && lineCounts(entry)),
      html('span', { class: 'marks' }, entry.version && versionId(entry.version), revisionBadges(entry, latest), entry.seq === against && badge('warn', 'compared')),
      html('span', { class: 'muted' }, ago(entry.at)),
      entry.matches && html('code', { class: 'diff matches' }, entry.matches.map(text => diffLine([{ text }])))));
}
