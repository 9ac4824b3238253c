// Lists that do not move under an operator's hand. A list is an element with data-list, and every table is one.

const inUse = ':is(:hover, :focus-visible, :has(:focus-visible))';
const rowInUse = `:is([data-list] tbody > tr, ol[data-list] > li)${inUse}`;
const pagerInUse = `[data-list] ~ .pager${inUse}`;
const shownRows = new Map();

// A list is in use while the pointer or the keyboard is in one of its rows, or in its pager.
function isListInUse(list) {
  return Boolean(list.querySelector(rowInUse)) || Boolean(pagerOf(list)?.matches(inUse));
}

function pagerOf(list) {
  return list.parentNode.querySelector(':scope > .pager');
}

function listsInUse() {
  return [...document.querySelectorAll('[data-list]')].filter(isListInUse);
}

// steadyRows chooses which rows to draw in the list with a label. While that is in use, they keep
// their places: new ones wait, and one that has left stays, marked as gone.
function steadyRows(label, rows, keyOf, hasNextPage) {
  if (!listsInUse().some(list => list.dataset.list === label)) {
    shownRows.set(label, rows);
    return { shown: rows, waiting: 0 };
  }
  const fresh = new Map(rows.map(row => [keyOf(row), row]));
  const isFresh = row => fresh.has(keyOf(row));
  const before = shownRows.get(label);
  // The rows after the page's last one have not left the list. Newer ones have pushed them to the next page.
  const last = before.findIndex(row => fresh.get(keyOf(row)) === rows.at(-1));
  const isPushed = index => hasNextPage && (last >= 0 ? index > last : !before.some(isFresh));
  // A row that the server no longer lists loses its text, which may have been erased.
  const shown = before.map((row, index) => fresh.get(keyOf(row)) ?? { ...row, text: row.text && '…', gone: row.gone || !isPushed(index) });
  shownRows.set(label, shown);
  return { shown, waiting: rows.length - shown.filter(isFresh).length };
}

function heldNote(waiting) {
  return waiting > 0 && html('p', { class: 'held muted' }, `${number(waiting)} more will appear when you move off the list.`);
}

// A list that is held keeps its cursor too, since the next page must follow the rows that are shown.
function steadyCursor(next) {
  const shown = listsInUse().map(pagerOf).find(Boolean);
  return shown ? shown.dataset.next : next;
}

// patchSteadily is patch, but the row or the pager that is in use stays where it is on the screen, whatever grows or shrinks above it.
function patchSteadily(parent, ...children) {
  const candidates = [...document.querySelectorAll(`${rowInUse}, ${pagerInUse}`)];
  const anchor = candidates.find(element => element.matches(':hover')) ?? candidates[0];
  const before = anchor?.getBoundingClientRect();
  patch(parent, children);
  const { style } = document.querySelector('main');
  if (!anchor?.isConnected) {
    style.marginTop = style.marginBottom = '';
    return;
  }
  const drift = () => anchor.getBoundingClientRect().top - before.top;
  const widen = (margin, pixels) => { style[margin] = `${(parseFloat(style[margin]) || 0) + pixels}px`; };
  if (anchor.getBoundingClientRect().height < before.height) anchor.style.height = `${before.height}px`;
  if (Math.abs(drift()) < 1) return; // Even a scroll by nothing would stop the reader's own.
  scrollBy(0, drift());
  // Where the page can scroll no further, a margin makes the room.
  if (drift() <= -1) widen('marginTop', -drift());
  if (drift() >= 1) {
    widen('marginBottom', drift() + Math.max(0, innerHeight - document.body.offsetHeight));
    scrollBy(0, drift());
  }
}

// A later page that has become empty gives way to the one before it.
function leaveEmptyPage(route, rows) {
  const parameters = [...route.parameters];
  const last = parameters.findLastIndex(([name]) => name === 'page');
  if (rows.length > 0 || last < 0) return false;
  location.replace(routeTo(route.view, parameters.toSpliced(last, 1)));
  return true;
}
