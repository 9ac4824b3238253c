// The list of conversations, under the figures of the whole bot.

const stateFilters = { '': 'Any state', retrying: 'Not delivered yet', failed: 'Failed', paused: 'Paused', pending: 'Pending', idle: 'Idle' };
let lastList = '#/conversations';

function conversationLink(id, name) {
  return html('a', { href: routeTo('conversation', { id }) }, name && [html('bdi', {}, name), ' '], html('bdi', { class: name && 'beside muted' }, id));
}

function conversationsView(route) {
  lastList = routeTo(route.view, route.parameters);
  const filter = { search: route.parameters.get('search') ?? '', state: route.parameters.get('state') ?? '' };
  // On a phone, the figures would push what was searched for off the screen.
  const overview = html('div', { class: filter.search || filter.state ? 'stack optional' : 'stack' }, statusTiles());
  addEventListener('status', ({ detail }) => patchSteadily(overview, statusTiles(detail), modelNotice(detail)), { signal: route.signal });
  const list = livePanel(route.signal, listPause, () => callTurns('list', { ...filter, before: sequenceCursorOf(route), limit: pageSize }),
    ({ conversations, next }) => !leaveEmptyPage(route, conversations) && [conversationTable(conversations, filter, Boolean(next)), pager(route, next)]);
  return [heading('Conversations', 'The most recently active first, from every worker.', searchForm(filter)), isOperator() && overview, list.element];
}

function searchForm({ search, state }) {
  const show = filter => { location.hash = routeTo('conversations', Object.entries(filter).filter(([, value]) => value)); };
  return form({ class: 'row finder', role: 'search' }, show,
    textField('search', 'Name, number or id', { value: search }),
    html('select', { name: 'state', 'aria-label': 'State', onchange: ({ target }) => target.form.requestSubmit() },
      Object.entries(stateFilters).map(([value, label]) => html('option', { value, selected: value === state }, label))),
    html('button', {}, 'Search'));
}

function statusTiles(status) {
  if (!status) return tiles(...['Conversations', 'Backlog', 'In trouble', 'NATS'].map(label => [label, '–', '\u00a0']));
  const { nats, failures, retrying, oldest_pending: oldest } = status;
  const trouble = [failures > 0 && `${number(failures)} failed`, retrying > 0 && `${number(retrying)} not delivered yet`].filter(Boolean).join(', ');
  return tiles(
    ['Conversations', number(status.conversations), `${byteSize(nats.bytes)} stored`],
    ['Backlog', number(status.backlog), oldest ? ['oldest: ', conversationLink(oldest.conversation), ', ', ago(oldest.at)] : 'nothing for the bot to do'],
    ['In trouble', number(failures + retrying), trouble ? html('a', { href: routeTo('failures') }, trouble) : 'nothing to retry'],
    ['NATS', `${nats.current} of ${nats.replicas}`, `replicas current, v${nats.version}`]);
}

function modelNotice({ model }) {
  return model && html('p', { class: 'card alert warn', 'data-key': 'model' }, modelInWords(model));
}

function conversationTable(conversations, { search, state }, hasNextPage) {
  if (conversations.length === 0 && (search || state)) return notice('No conversation matches', 'Try a shorter part of the name or the id, or another state.');
  if (conversations.length === 0) {
    return notice('No conversations yet', isOperator() && ['Send a message, or ', html('a', { href: routeTo('playground') }, 'try a burst in the playground'), '.']);
  }
  // A row that has left the only page may have been erased. Otherwise it has most likely been overtaken.
  const nameOf = row => (hasNextPage || !row.gone) && row.name;
  return table('Conversations', [
    { title: 'Conversation', class: 'wide', cell: row => [conversationLink(row.id, nameOf(row)), row.error && html('p', { class: 'muted' }, row.error)] },
    { title: 'State', cell: row => html('div', { class: 'badges' }, stateBadges(row)) },
    { title: 'Last active', class: 'numeric optional', cell: row => ago(row.active) },
  ], conversations, row => row.id, hasNextPage);
}

function stateBadges({ retrying, failed, paused, pending, waiting }) {
  const badges = [
    waiting && waitBadge(waiting, 'waiting '),
    retrying && badge('warn', 'not delivered yet'), failed && badge('bad', 'failed'), paused && badge('warn', 'paused'),
    pending > 0 && !retrying && badge('busy', `${number(pending)} pending`),
  ];
  return badges.some(Boolean) ? badges : badge('plain', 'idle');
}
