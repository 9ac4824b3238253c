// The lists of conversations and of failures.

function conversationLink(id) {
  return html('a', { href: routeTo('conversation', { id }) }, html('bdi', {}, id));
}

function conversationsView(route) {
  const overview = html('div', {}, statusTiles());
  addEventListener('status', ({ detail }) => patch(overview, statusTiles(detail)), { signal: route.signal });
  const list = livePanel(route.signal, listPause, () => callTurns('list', { before: sequenceCursorOf(route), limit: pageSize }),
    ({ conversations, next }) => [conversationTable(conversations, route), pager(route, next)]);
  const open = ({ id }) => { location.hash = routeTo('conversation', { id }); };
  return [
    heading('Conversations', 'The most recently active first, from every worker.',
      form({ class: 'row', role: 'search' }, open, textField('id', 'Conversation id', { required: true }), html('button', {}, 'Open'))),
    overview, list.element,
  ];
}

function statusTiles(status) {
  if (!status) return tiles(...['Conversations', 'Backlog', 'Failures', 'NATS'].map(label => [label, '–', '\u00a0']));
  const { nats, oldest_pending: oldest } = status;
  return tiles(
    ['Conversations', number(status.conversations), `${byteSize(nats.bytes)} stored`],
    ['Backlog', number(status.backlog), oldest ? ['oldest: ', conversationLink(oldest.conversation), ', ', ago(oldest.at)] : 'nothing is waiting'],
    ['Failures', number(status.failures), status.failures > 0 ? html('a', { href: routeTo('failures') }, 'review and retry') : 'nothing to retry'],
    ['NATS', `${nats.current} of ${nats.replicas}`, `replicas current, v${nats.version}`]);
}

function conversationTable(conversations, route) {
  if (conversations.length === 0 && cursorOf(route)) return notice('Nothing on this page', 'Its conversations have been active since, or were erased.');
  if (conversations.length === 0) {
    return notice('No conversations yet', 'Send a message, or ', html('a', { href: routeTo('playground') }, 'try a burst in the playground'), '.');
  }
  const state = ({ paused, pending }) => paused ? badge('warn', 'paused') : pending > 0 ? badge('busy', `${number(pending)} pending`) : badge('plain', 'idle');
  return table('Conversations', [
    { title: 'Conversation', class: 'wide', cell: row => conversationLink(row.id) },
    { title: 'State', cell: state },
    { title: 'Last active', class: 'numeric', cell: row => ago(row.active) },
  ], conversations, row => row.id);
}

function retryButton(conversation, seq, refresh) {
  return actionButton('Retry', 'Retrying.', () => callTurns('retry', { conversation, seq }).finally(refresh));
}

function failuresView(route) {
  const columns = [
    { title: 'Conversation and cause', class: 'wide', cell: row => [conversationLink(row.conversation), html('p', { class: 'muted' }, row.error)] },
    { title: 'Stage', cell: row => badge('bad', row.stage) },
    { title: 'When', class: 'numeric optional', cell: row => ago(row.at) },
    { title: 'Action', class: 'numeric', cell: row => retryButton(row.conversation, row.seq, list.refresh) },
  ];
  const list = livePanel(route.signal, listPause, () => callTurns('failures', { before: sequenceCursorOf(route), limit: pageSize }),
    ({ failures, next }) => [
      failures.length > 0 ? table('Failures', columns, failures, row => row.seq) : notice('No failures', 'A turn or a delivery that fails for good waits here to be retried.'),
      pager(route, next),
    ]);
  return [heading('Failures', 'Turns and deliveries that failed, and have not been retried.'), list.element];
}
