// All documents: what conflicts cost, where, and the list.

const statsPause = 8000;
const hottestShown = 5;
const periods = { '1h': 'Last hour', '24h': 'Last 24 hours', '168h': 'Last 7 days', all: 'All time' };

function documentLink(path) {
  return html('a', { href: routeTo('document', { path }) }, html('bdi', {}, path));
}

function agentName(agent) {
  return agent ? html('bdi', {}, agent) : html('span', { class: 'muted' }, 'unnamed');
}

function documentsView(route) {
  const prefix = route.parameters.get('prefix') ?? '';
  const since = route.parameters.get('since') ?? '24h';
  const costs = livePanel(route.signal, statsPause, () => callGate('stats', { prefix, since: since === 'all' ? '' : since }), costsOf);
  const list = livePanel(route.signal, listPause, () => callGate('list', { prefix, after: cursorOf(route), limit: pageSize }),
    ({ documents, next }) => [documentTable(documents, prefix), pager(route, next, ['Previous', 'Next'])]);
  return [
    heading('Documents', 'What agents share, and what their conflicts cost.',
      form({ class: 'row', role: 'search' }, filter => { location.hash = routeTo('documents', filter); },
        textField('prefix', 'Path prefix', { value: prefix, placeholder: 'Prefix' }),
        html('select', { name: 'since', 'aria-label': 'Period of the figures' },
          Object.entries(periods).map(([value, label]) => html('option', { value, selected: value === since }, label))),
        html('button', {}, 'Show'))),
    costs.element, html('h2', {}, 'By path'), list.element,
  ];
}

function costsOf({ total, documents, agents }) {
  const unreported = total.unreported > 0 ? `${count(total.unreported, 'refusal')} reported no cost` : 'on refused writes';
  const contended = tallies => tallies.filter(tally => tally.refused > 0).slice(0, hottestShown);
  return [
    tiles(
      ['Writes', number(total.attempts), `${number(total.accepted)} accepted, ${number(total.merged)} merged`],
      ['Refused', number(total.refused), `${number(total.conflicts)} by a conflict`],
      ['Conflict rate', percent(total.conflict_rate), 'of all writes'],
      ['Tokens wasted', tokenCount(total.tokens_wasted, total.unreported), unreported]),
    total.refused > 0 && html('div', { class: 'columns' },
      tallyTable('Hottest documents', contended(documents), documentLink),
      tallyTable('Agents most refused', contended(agents), agentName)),
  ];
}

function tallyTable(title, tallies, nameOf) {
  return table(title, [
    { title, class: 'wide', cell: tally => nameOf(tally.name) },
    { title: 'Conflicts', class: 'numeric', cell: tally => `${number(tally.conflicts)} of ${number(tally.attempts)}` },
    { title: 'Wasted', class: 'numeric', cell: tally => tokenCount(tally.tokens_wasted, tally.unreported) },
  ], tallies, tally => tally.name);
}

function documentTable(documents, prefix) {
  if (documents.length === 0 && prefix) return notice('No documents here', 'No path begins with that prefix.');
  if (documents.length === 0) return notice('No documents yet', 'Agents write them over HTTP, NATS or MCP, or with ', html('code', {}, 'turngate doc'), '.');
  return table('Documents', [
    { title: 'Path', class: 'wide', cell: entry => documentLink(entry.path) },
    { title: 'Last writer', class: 'optional name', cell: entry => agentName(entry.agent) },
    { title: 'Version', class: 'numeric', cell: entry => entry.version },
    { title: 'Size', class: 'numeric optional', cell: entry => byteSize(entry.size) },
    { title: 'Written', class: 'numeric', cell: entry => ago(entry.at) },
  ], documents, entry => entry.path);
}
