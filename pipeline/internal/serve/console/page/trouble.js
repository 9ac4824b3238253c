// What needs an operator: turns and deliveries that have failed, and replies that are still being tried.

const troubleKinds = {
  failed: {
    label: 'Failed',
    size: status => status.failures,
    load: page => callTurns('failures', page).then(({ failures, next }) => ({ rows: failures, next })),
    columns: failureColumns,
    empty: ['No failures', 'A turn or a delivery that fails for good waits here to be retried or dismissed.'],
  },
  retrying: {
    label: 'Not delivered yet',
    size: status => status.retrying,
    load: page => callTurns('list', { state: 'retrying', ...page }).then(({ conversations, next }) => ({ rows: conversations, next })),
    columns: retryingColumns,
    empty: ['No reply is waiting', 'A reply that its receiver has not taken is listed here while it is tried again.'],
  },
};

function troubleView(route) {
  const chosen = Object.keys(troubleKinds).find(name => name === route.parameters.get('kind'));
  const keyOf = row => row.seq ? `failure ${row.seq}` : `reply ${row.id}`;
  let kind = chosen ?? 'failed', model;

  // Unless the address names a list, an empty one gives way to one that is not.
  async function load() {
    const status = await callTurns('status', {});
    const hasRows = name => troubleKinds[name].size(status) > 0;
    if (!chosen) kind = [kind, ...Object.keys(troubleKinds)].find(hasRows) ?? 'failed';
    return { status, ...await troubleKinds[kind].load({ before: sequenceCursorOf(route), limit: pageSize }) };
  }

  function draw({ status, rows, next }) {
    if (leaveEmptyPage(route, rows)) return null;
    const { label, columns, empty } = troubleKinds[kind];
    if (listsInUse().length === 0) model = status.model; // Its notice would move the rows as it comes and goes.
    const parameters = new URLSearchParams(route.parameters);
    parameters.set('kind', kind);
    return [
      html('div', { class: 'heading', 'data-key': 'tools' }, troubleTabs(kind, status), retryAllButton(status, list.refresh)),
      modelNotice({ model }),
      rows.length > 0 ? table(label, columns(list.refresh), rows, keyOf, Boolean(next)) : notice(...empty),
      pager({ ...route, parameters }, next),
    ];
  }

  const list = livePanel(route.signal, listPause, load, draw);
  return [heading('Trouble', 'People who have not had their answer, and why.'), list.element];
}

function troubleTabs(current, status) {
  return html('nav', { class: 'tabs', 'aria-label': 'Kinds of trouble' }, Object.entries(troubleKinds).map(([kind, { label, size }]) =>
    html('a', { href: routeTo('failures', { kind }), 'aria-current': kind === current && 'page' }, `${label} · ${number(size(status))}`)));
}

function retryAllButton({ failures, retrying }, refresh) {
  const warning = [
    retrying > 0 && html('p', {}, `Waiting replies to be sent now: ${number(retrying)}.`),
    failures > 0 && html('p', {}, `Failures to be retried: ${number(failures)}, also where the person has written since. `,
      'Turns on which an agent had begun to act are skipped, and so are replies that a pause set aside.'),
  ];
  const report = ({ retried, hurried, skipped, reasons }) => [
    retried > 0 && `Retrying ${number(retried)}.`, hurried > 0 && `Sending ${number(hurried)} now.`,
    skipped > 0 && `Skipped ${number(skipped)}, such as ${reasons[0].conversation}: ${reasons[0].why}.`,
  ].filter(Boolean).join(' ') || 'Nothing was left to retry.';
  return actionButton('Retry all', report, () => callTurns('retry_all', {}).finally(refresh), { warning, disabled: failures + retrying === 0, class: 'primary' });
}

function failureColumns(refresh) {
  const about = row => [
    conversationLink(row.conversation, !row.gone && row.name), ' ', row.late && badge('warn', 'more was said since'),
    row.text && html('p', { class: 'excerpt', dir: 'auto', title: row.text }, `“${shorten(row.text, 140)}”`), html('p', { class: 'muted' }, row.error),
  ];
  const stage = row => row.gone ? badge('good', 'settled') : badge('bad', row.stage === 'turn' ? 'no answer' : 'not sent');
  return [
    { title: 'Conversation and cause', class: 'wide', cell: about },
    { title: 'State', class: 'stage', cell: stage },
    { title: 'When', class: 'numeric optional when', cell: row => ago(row.at) },
    { title: 'Action', class: 'numeric', cell: row => failureButtons(row, refresh, row.gone) },
  ];
}

function failureButtons(failure, refresh, disabled) {
  return html('div', { class: 'row choices' }, retryButton(failure, refresh, disabled), dismissButton(failure, refresh, disabled));
}

function dismissButton({ conversation, seq, stage, text }, refresh, disabled) {
  const warning = [
    html('p', {}, stage === 'turn' ? 'The bot will never answer this from ' : 'This will never be sent to ', html('bdi', {}, conversation), '.'),
    text && html('blockquote', { dir: 'auto' }, shorten(text, 400)),
  ];
  return actionButton('Dismiss', 'Dismissed.', () => callTurns('dismiss', { conversation, seq }).finally(refresh), { warning, disabled });
}

function retryingColumns(refresh) {
  const due = row => {
    const left = Date.parse(row.retry_at) - Date.now();
    return row.gone ? badge('plain', 'none') : left > 0 ? `in ${duration(Math.ceil(left / 1000) * 1000)}` : 'now';
  };
  return [
    { title: 'Conversation and cause', class: 'wide', cell: row => [conversationLink(row.id, !row.gone && row.name), html('p', { class: 'muted' }, row.error)] },
    { title: 'Next attempt', class: 'numeric optional', cell: due },
    { title: 'Action', class: 'numeric', cell: row => sendNowButton(row.id, refresh, row.gone) },
  ];
}
