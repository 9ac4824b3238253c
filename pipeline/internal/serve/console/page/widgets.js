// The parts that views share.

const pageSize = 50;
const listPause = 4000;
const toastFor = 6000;
let toastTimer;

function routeTo(view, parameters = {}) {
  const query = new URLSearchParams(parameters).toString();
  return `#/${view}${query && `?${query}`}`;
}

function heading(title, lead, ...tools) {
  return html('div', { class: 'heading' },
    html('div', {}, html('h1', { tabindex: -1 }, html('bdi', {}, title)), lead && html('p', { class: 'muted' }, lead)), tools);
}

function badge(tone, text) {
  return html('span', { class: `badge ${tone}` }, text);
}

function notice(title, ...explanation) {
  return html('div', { class: 'card notice', 'data-key': 'notice' }, html('h2', {}, title), html('p', { class: 'muted' }, explanation));
}

function tiles(...figures) {
  return html('dl', { class: 'tiles' }, figures.map(([label, value, note]) =>
    html('div', { class: 'card' }, html('dt', {}, label), html('dd', { class: 'figure' }, value), html('dd', { class: 'muted' }, note))));
}

// A column has a title, a cell function and optionally a class. The rows hold still while they are in use; see steadyRows.
function table(label, columns, rows, keyOf, hasNextPage) {
  const { shown, waiting } = steadyRows(label, rows, keyOf, hasNextPage);
  return html('div', { class: 'card flush', 'data-key': label, 'data-list': label }, html('table', { 'aria-label': label },
    html('thead', {}, html('tr', {}, columns.map(column => html('th', { scope: 'col', class: column.class }, column.title)))),
    html('tbody', {}, shown.map(row => html('tr', { 'data-key': keyOf(row) },
      columns.map(column => html('td', { class: column.class }, column.cell(row))))))), heldNote(waiting));
}

// The address keeps the cursor of every page so far, because the server pages in one direction only.
function cursorOf(route) {
  return route.parameters.getAll('page').at(-1);
}

function sequenceCursorOf(route) {
  return Number(cursorOf(route)) || undefined;
}

function pager(route, freshNext, [backward, forward] = ['Newer', 'Older']) {
  const next = steadyCursor(freshNext);
  const cursors = route.parameters.getAll('page');
  if (!next && cursors.length === 0) return null;
  const others = [...route.parameters].filter(([name]) => name !== 'page');
  const link = (rel, label, pages) => html('a', {
    class: 'button', rel, 'aria-disabled': !pages && 'true',
    href: pages && routeTo(route.view, [...others, ...pages.map(cursor => ['page', cursor])]),
  }, label);
  return html('nav', { class: 'pager', 'aria-label': 'Pages', 'data-next': next || undefined },
    link('prev', `← ${backward}`, cursors.length > 0 && cursors.slice(0, -1)),
    html('span', { class: 'muted' }, `Page ${cursors.length + 1}`),
    link('next', `${forward} →`, Boolean(next) && [...cursors, next]));
}

function form(attributes, onSubmit, ...children) {
  const onsubmit = event => {
    event.preventDefault();
    onSubmit(Object.fromEntries(new FormData(event.target)), event.target);
  };
  return html('form', { ...attributes, onsubmit }, children);
}

function textField(name, label, attributes) {
  return html('input', { name, 'aria-label': label, placeholder: label, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', ...attributes });
}

function toast(tone, text) {
  const region = document.getElementById('toast');
  patch(region, html('p', { class: tone }, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patch(region), toastFor);
}

// livePanel keeps an element drawn from what load returns. In an outage it keeps what it last showed.
function livePanel(signal, pause, load, draw) {
  const element = html('div', { class: 'stack' }, html('div', { class: 'card notice loading muted', 'data-key': 'loading' }, 'Loading…'));
  let loaded = false;
  const refresh = poll(signal, pause, async () => {
    try {
      const answer = await load();
      if (signal.aborted) return;
      patchSteadily(element, draw(answer));
      if (!loaded) dispatchEvent(new Event('drawn'));
      loaded = true;
      delete element.dataset.stale;
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      const outage = problem.status === 0 || problem.status >= 500;
      if (outage && loaded) {
        element.dataset.stale = `Out of date. ${problem.message}`;
        return;
      }
      delete element.dataset.stale;
      loaded = false;
      patch(element, notice(problem.status === 404 ? 'Not found' : 'This could not be loaded', problem.message, outage && ' Trying again.'));
    }
  });
  return { element, refresh };
}
