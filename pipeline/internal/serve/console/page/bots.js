// The page of a host: a row for each of its bots, those in trouble first.

const botsPause = 15_000;
const botPeriods = { 1: 'Today', 7: '7 days' };
const botTones = { ready: 'good', starting: 'busy', unready: 'bad', failed: 'bad' };

function isHostPage() {
  return 'host' in document.body.dataset;
}

function botsView({ signal, parameters }) {
  const days = parameters.get('days') === '7' ? '7' : '1';
  const tabs = html('nav', { class: 'tabs', 'aria-label': 'Period' }, Object.entries(botPeriods).map(([value, label]) =>
    html('a', { href: routeTo('bots', { days: value }), 'aria-current': value === days && 'page' }, label)));
  patch(document.getElementById('health'),
    sessionStorage.getItem(tokenKey) && html('button', { type: 'button', class: 'quiet', onclick: signOut }, 'Sign out'));
  const list = livePanel(signal, botsPause, () => request(`v1/bots?days=${days}`), ({ bots }) => botTable(bots));
  return [heading('Bots', 'Each bot’s days are those of its own time zone.', tabs), list.element];
}

function botTable(bots) {
  if (bots.length === 0) return notice('No bots yet', 'Put a file NAME.env in the folder of TURNGATE_BOTS.');
  const { turns, failed, medianWait, discards, tokens, handovers } = usageSeries;
  const column = (title, series, kind = '') => ({ title, class: `numeric ${kind}`, cell: ({ usage }) => usage ? figureInWords(series, usage) : '–' });
  const troubled = bots.filter(bot => botUrgency(bot) > 0);
  return [
    html('p', { class: troubled.length > 0 ? 'error' : 'muted' }, `${count(bots.length, 'bot')}, ${troubled.length > 0 ? number(troubled.length) : 'none'} in trouble.`),
    table('Bots', [
      { title: 'Bot', class: 'wide', cell: botCell },
      column('Turns', turns), column('Failed', failed, 'optional'), column('Median wait', medianWait, 'optional'), column('Discarded', discards, 'optional'),
      column('Handovers', handovers, 'optional'), column('Tokens', tokens),
      { title: 'Budget today', class: 'numeric optional', cell: ({ usage }) => usage ? budgetShare(usage.today) : '–' },
    ], bots.toSorted((a, b) => botUrgency(b) - botUrgency(a)), bot => bot.name),
  ];
}

function budgetShare({ tokens, budget }) {
  return budget ? `${percent(tokens / budget)} of ${number(budget)}` : 'none';
}

function botWarnings(usage) {
  if (!usage) return [];
  const { losses, today, failures, retrying } = usage;
  return [
    losses > 0 && 'storage lost entries', today.tokens >= today.budget && 'budget used up',
    failures > 0 && count(failures, 'failure'), retrying > 0 && `${number(retrying)} not delivered yet`,
  ].filter(Boolean);
}

// A bot that cannot answer comes before one that has a warning.
function botUrgency({ state, error, usage }) {
  if (botTones[state] === 'bad') return 2;
  return state === 'ready' && (error || botWarnings(usage).length > 0) ? 1 : 0;
}

function botCell({ name, state, error, usage }) {
  return [
    html('div', { class: 'bot-name' },
      state === 'failed' ? name : html('a', { href: `bots/${name}/${routeTo('usage')}`, onclick: () => leaveFor(name) }, name),
      badge(botTones[state], state), botWarnings(usage).map(warning => badge('warn', warning)),
      usage?.waiting > 0 && badge('busy', `${number(usage.waiting)} waiting`)),
    error && html('p', { class: 'muted' }, error),
  ];
}

// The host's token opens every bot, so a bot's console that is reached from here need not ask for it.
function leaveFor(name) {
  const token = sessionStorage.getItem(tokenKey);
  if (token) sessionStorage.setItem(`${tokenKey}/bots/${name}`, token);
  sessionStorage.setItem(`${storageKey('host')}/bots/${name}`, location.pathname);
}

// Only someone who has come from the host's page is shown the way back, since a bot's own token does not open that.
function hostLink() {
  const path = sessionStorage.getItem(storageKey('host'));
  return path && isOperator() && html('a', { href: path }, 'All bots');
}

function takeTokensBack() {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(`${tokenKey}/bots/`)) sessionStorage.removeItem(key);
  }
}

addEventListener('signedout', () => isHostPage() && takeTokensBack());
