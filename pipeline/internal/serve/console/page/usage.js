// The owner's view: today by the hour, and the week by the day. The server cuts the days, sums them and finds the percentiles.

const usagePause = 10_000;
const daysShown = 7;

const tokenTotal = ({ input, output }) => input + output;
const waitSeries = (name, field) => ({ name, unit: durations, of: usage => usage.waits.length > 0 ? usage[field] : null });

// A series is one figure of a period's usage.
const usageSeries = {
  turns: { name: 'Turns', of: usage => usage.turns },
  failed: { name: 'Failed', of: usage => usage.outcomes.failed ?? 0 },
  slowWait: waitSeries('95% within', 'p95_wait_ms'),
  medianWait: waitSeries('Median', 'median_wait_ms'),
  messages: { name: 'Messages', of: usage => usage.messages },
  joined: { name: 'Joined', of: usage => usage.joined },
  discards: { name: 'Discarded', of: usage => usage.discards },
  superseded: { name: 'For a newer message', of: usage => usage.discard_reasons.superseded ?? 0 },
  tokens: { name: 'Used', of: usage => tokenTotal(usage.tokens), isEstimate: usage => usage.tokens.estimated },
  cached: { name: 'Cached', of: usage => usage.tokens.cached ?? 0 },
  wasted: { name: 'Wasted', of: usage => tokenTotal(usage.wasted), isEstimate: usage => usage.wasted.estimated },
  handovers: { name: 'Handovers', of: usage => usage.handovers },
};

function usageView({ signal }) {
  const losses = html('div', { class: 'stack', hidden: true });
  addEventListener('status', ({ detail }) => {
    losses.hidden = !detail.losses;
    patch(losses, detail.losses && lossCard(detail.losses));
  }, { signal });
  const charts = livePanel(signal, usagePause, () => callTurns('usage', { days: daysShown }), usageCharts);
  return [heading('Usage', 'What the bot has done and what it cost, from every worker.'), losses, charts.element, barPatterns()];
}

function usageCharts(report) {
  const { turns, failed, slowWait, medianWait, messages, joined, discards, superseded, tokens, cached, wasted, handovers } = usageSeries;
  const spans = [daySpan(report), weekSpan(report)];
  const card = (title, explanation, series, remark) => usageCard(title, explanation, series, spans.map(span => spanChart(title, series, span, remark)));
  return [
    usageTiles(report),
    html('p', { class: 'muted' }, `Days and hours are those of the bot’s time zone, ${report.zone}.`),
    card('Turns', 'A turn answers one burst of messages.', [turns, failed]),
    card('Waits', 'From a person’s last message to the reply, to within about an eighth.', [slowWait, medianWait]),
    card('Messages joined', 'A joined message shared its turn with an earlier one.', [messages, joined]),
    card('Drafts discarded', 'Replies that were begun and not sent.', [discards, superseded], discardList),
    card('Tokens', 'Cached tokens were read from the provider’s cache, and wasted ones went into discarded drafts.', [tokens, cached, wasted], estimateRemark),
    budgetCard(report.today.budget, spans),
    card('Handovers', 'Turns in which the agent handed over to a person.', [handovers]),
  ];
}

function usageTiles(week) {
  const today = week.days.at(-1);
  const brief = (series, usage) => figureInWords(series, usage).replace('about ', '≈\u00a0');
  const tile = (label, series) => [label, brief(series, today), `${brief(series, week)} in ${daysShown} days`];
  return tiles(tile('Turns today', usageSeries.turns), tile('Median wait today', usageSeries.medianWait),
    tile('Tokens today', usageSeries.tokens), tile('Handovers today', usageSeries.handovers));
}

// The report's times have the bot's offset, so its dates and hours are read from their text, whatever the browser's zone is.
function daySpan({ hours, days, until }) {
  const today = days.at(-1);
  const own = hours.filter(({ start }) => Date.parse(start) >= Date.parse(today.start));
  const clock = ({ start }) => start.slice(11, 16);
  const offset = ({ start }) => `UTC${start.slice(19).replace('Z', '')}`;
  const isRepeated = hour => own.some(other => other !== hour && clock(other) === clock(hour));
  const slots = own.map(hour => ({
    name: isRepeated(hour) ? `${clock(hour)} ${offset(hour)}` : clock(hour),
    tick: ['00:00', '06:00', '12:00', '18:00'].includes(clock(hour)) && own.find(other => clock(other) === clock(hour)) === hour && clock(hour),
    figures: Date.parse(hour.start) <= Date.parse(until) ? hour : null,
  }));
  return { name: 'Today', slotTitle: 'Hour', total: today, slots };
}

function weekSpan(report) {
  const date = ({ start }, parts) => new Date(start.slice(0, 10)).toLocaleDateString('en-GB', { timeZone: 'UTC', weekday: 'short', ...parts });
  const slots = report.days.map(day => ({ name: date(day, { day: 'numeric', month: 'short' }), tick: date(day), figures: day }));
  return { name: `${daysShown} days`, slotTitle: 'Day', total: report, slots };
}

function usageCard(title, explanation, series, charts) {
  return html('section', { class: 'card usage', 'aria-label': title, 'data-key': title },
    html('header', {}, html('h2', {}, title), html('p', { class: 'muted' }, explanation), barKey(series)),
    charts && html('div', { class: 'columns' }, charts));
}

function spanChart(title, series, { name, slotTitle, total, slots, limit }, remark) {
  return html('figure', {},
    html('figcaption', {}, html('h3', {}, name),
      html('dl', {}, series.map(one => html('div', {}, html('dt', {}, one.name), html('dd', {}, figureInWords(one, total)))))),
    barChart({ label: `${title}, ${name.toLowerCase()}, by the ${slotTitle.toLowerCase()}`, slotTitle, series, slots, limit }),
    remark?.(total));
}

function discardList({ discard_reasons: reasons }) {
  return html('ul', { class: 'remark' }, Object.entries(reasons).sort(([, a], [, b]) => b - a)
    .map(([reason, drafts]) => html('li', {}, `${count(drafts, 'draft')}: ${discardReasons[reason] ?? reason}`)));
}

function estimateRemark({ estimated_tokens: estimated }) {
  return estimated > 0 && html('p', { class: 'remark' }, `≈ marks an estimate. The model did not report ${number(estimated)} of these tokens.`);
}

function budgetCard(budget, [day, week]) {
  if (!budget) return usageCard('Budget', ['There is none. ', html('code', {}, 'TURNGATE_DAILY_TOKENS'), ' sets one.'], []);
  const series = [usageSeries.tokens];
  const refusals = ({ over_budget: turns }) => turns > 0 && html('p', { class: 'remark error' }, `${count(turns, 'turn')} failed because it was used up.`);
  const used = tokenTotal(day.total.tokens);
  const standing = used >= budget ? 'Today’s is used up' : `${figureInWords({ ...usageSeries.tokens, of: () => budget - used }, day.total)} are left today`;
  return usageCard('Budget', `The dashed line is the budget of ${count(budget, 'token')} a day. ${sentence(standing)} Each hour shows the day’s tokens up to its end.`, series,
    [{ ...day, slots: runningTokens(day.slots) }, week].map(span => spanChart('Budget', series, { ...span, limit: budget }, refusals)));
}

function runningTokens(slots) {
  let sum = { input: 0, output: 0 };
  return slots.map(slot => {
    if (!slot.figures) return slot;
    const { input, output, estimated } = slot.figures.tokens;
    sum = { input: sum.input + input, output: sum.output + output, estimated: sum.estimated || estimated };
    return { ...slot, figures: { tokens: sum } };
  });
}
