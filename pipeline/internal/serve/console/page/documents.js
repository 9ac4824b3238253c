// All documents: who holds which, what refusals cost, and the folders.

const statsPause = 8000;
const hottestShown = 5;
const periods = { '1h': 'Last hour', '24h': 'Last 24 hours', '168h': 'Last 7 days', all: 'All time' };

function documentLink(path) {
  return html('a', { href: routeTo('document', { path }) }, html('bdi', {}, path));
}

function agentName(agent) {
  return agent ? html('bdi', {}, agent) : html('span', { class: 'muted' }, 'unnamed');
}

// routeWith is a view's own address with some parameters changed. One without a value is left out.
function routeWith(route, changes) {
  const kept = [...route.parameters].filter(([name]) => !Object.hasOwn(changes, name));
  return routeTo(route.view, [...kept, ...Object.entries(changes).filter(([, value]) => value)]);
}

// pathCrumbs links to each folder above a path.
function pathCrumbs(path) {
  const names = path.split('/').slice(0, -1);
  const link = (name, depth) => html('a', { href: routeTo('documents', { prefix: `${names.slice(0, depth + 1).join('/')}/` }) }, html('bdi', {}, name));
  return html('span', {}, html('a', { href: routeTo('documents') }, 'All documents'), names.map((name, depth) => [' / ', link(name, depth)]));
}

function documentsView(route) {
  const prefix = route.parameters.get('prefix') ?? '';
  const search = route.parameters.get('search') ?? '';
  const find = ({ search }) => { location.hash = routeTo('documents', search.trim() ? { search: search.trim() } : {}); };
  return [
    heading('Documents', search || prefix ? pathCrumbs(prefix) : 'What agents share, and what their conflicts cost.',
      form({ class: 'row', role: 'search' }, find,
        textField('search', 'Any part of a path', { type: 'search', value: search }), html('button', {}, 'Search'))),
    search ? foundDocuments(route, search) : folderOverview(route, prefix),
  ];
}

// The first page leads with the figures, and a reader who is browsing gets the list first.
function folderOverview(route, prefix) {
  const [costs, contents] = [documentCosts(route, prefix), folderContents(route, prefix)];
  return [reservedDocuments(route, prefix), prefix || cursorOf(route) || route.parameters.has('stale') ? [contents, costs] : [costs, contents]];
}

function foundDocuments(route, contains) {
  const load = () => callGate('list', { contains, deleted: true, after: cursorOf(route), limit: pageSize });
  return livePanel(route.signal, listPause, load, ({ documents, next }) => [
    documents.length > 0 ? documentTable(documents, '') : notice('No such document', 'No path has that in it, not even a deleted one.'),
    pager(route, next, ['Previous', 'Next']),
  ]).element;
}

function folderContents(route, prefix) {
  const deleted = route.parameters.has('deleted');
  const stale = route.parameters.has('stale');
  const page = { prefix, after: cursorOf(route), limit: pageSize };
  const load = () => stale ? callGate('list', { ...page, stale }) : callGate('browse', { ...page, deleted });
  const list = livePanel(route.signal, listPause, load, ({ folders = [], documents, next }) => {
    const rows = [...folders.map(path => ({ path, href: routeWith(route, { prefix: path, page: null }) })), ...documents];
    return [rows.length > 0 ? documentTable(rows, prefix.replace(/[^/]*$/, '')) : emptyFolder(prefix, stale), pager(route, next, ['Previous', 'Next'])];
  });
  const link = (changes, label) => html('a', { href: routeWith(route, { ...changes, page: null }) }, label);
  const toggle = html('span', {}, link({ stale: !stale }, stale ? 'Show all' : 'Show only stale'),
    !stale && [' · ', link({ deleted: !deleted }, deleted ? 'Hide deleted' : 'Show deleted')]);
  return [html('div', { class: 'heading' }, html('h2', {}, prefix ? html('bdi', {}, prefix) : 'Folders and documents'), toggle), list.element];
}

function emptyFolder(prefix, onlyStale) {
  if (onlyStale) return notice('Nothing is stale', 'No document here was committed from one that has changed since.');
  if (prefix) return notice('No documents here', 'No path begins with that prefix.');
  return notice('No documents yet', 'Agents write them over HTTP, NATS or MCP, or with ', html('code', {}, 'turngate doc'), '.');
}

// A row is a document's latest version, or a folder, which has an href.
function documentTable(rows, folder) {
  const name = ({ path, href, operation, stale, moved_to: movedTo }) => [
    html('a', { href: href ?? routeTo('document', { path }), class: href && 'folder' }, html('bdi', {}, path.slice(folder.length))),
    operation === 'delete' && [' ', badge('warn', movedTo ? 'moved' : 'deleted')],
    stale && [' ', badge('warn', 'stale')],
  ];
  return table('Documents', [
    { title: 'Name', class: 'wide', cell: name },
    { title: 'Last writer', class: 'optional name', cell: row => !row.href && agentName(row.agent) },
    { title: 'Size', class: 'numeric optional', cell: row => !row.href && row.operation !== 'delete' && byteSize(row.size) },
    { title: 'Written', class: 'numeric', cell: row => !row.href && ago(row.at) },
  ], rows, row => row.path);
}

function documentCosts(route, prefix) {
  const since = route.parameters.get('since') ?? '24h';
  const onchange = ({ target }) => { location.hash = routeWith(route, { since: target.value }); };
  const costs = livePanel(route.signal, statsPause, () => callGate('stats', { prefix, since: since === 'all' ? '' : since }), costsOf);
  return [
    html('div', { class: 'heading' }, html('h2', {}, 'Writes and refusals'),
      html('select', { name: 'since', 'aria-label': 'Period of the figures', onchange },
        Object.entries(periods).map(([value, label]) => html('option', { value, selected: value === since }, label)))),
    costs.element,
  ];
}

function costsOf({ total, documents, most_refused: agents }) {
  const unreported = total.unreported > 0 ? `${count(total.unreported, 'refusal')} reported no cost` : 'on refused writes';
  return [
    tiles(
      ['Writes', number(total.attempts), `${number(total.accepted)} accepted, ${number(total.merged)} merged`],
      ['Refused', number(total.refused), `${number(total.conflicts)} by a conflict`],
      ['Conflict rate', percent(total.conflict_rate), 'of all writes'],
      ['Tokens wasted', tokenCount(total.tokens_wasted, total.unreported), unreported]),
    agents && html('div', { class: 'columns' },
      tallyTable('Agents most refused', agents, agentName),
      tallyTable('Hottest documents', documents.filter(tally => tally.refused > 0), documentLink)),
  ];
}

function tallyTable(title, tallies, nameOf) {
  return table(title, [
    { title, class: 'wide', cell: tally => nameOf(tally.name) },
    { title: 'Refused', class: 'numeric', cell: tally => `${number(tally.refused)} of ${number(tally.attempts)}` },
    { title: 'Conflicts', class: 'numeric optional', cell: tally => number(tally.conflicts) },
    { title: 'Wasted', class: 'numeric', cell: tally => tokenCount(tally.tokens_wasted, tally.unreported) },
  ], tallies.slice(0, hottestShown), tally => tally.name);
}
