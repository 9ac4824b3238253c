// Lists that do not move under an operator's hand.

// steadyList returns a function that chooses which rows to draw. While the pointer or the keyboard is in the
// table, they keep their places: new ones wait, and one that has left stays, marked as gone, until all have.
function steadyList(keyOf) {
  let shown = [];
  return (rows, hasNextPage) => {
    const fresh = new Map(rows.map(row => [keyOf(row), row]));
    const isFresh = row => fresh.has(keyOf(row));
    // The rows after the page's last one have not left the list. Newer ones have pushed them to the next page.
    const last = hasNextPage ? shown.findIndex(row => fresh.get(keyOf(row)) === rows.at(-1)) : -1;
    // A row that the server no longer lists loses its text, which may have been erased.
    const held = (row, index) => fresh.get(keyOf(row)) ?? { ...row, text: row.text && '…', gone: row.gone || last < 0 || index <= last };
    shown = isListInUse() && shown.some(isFresh) ? shown.map(held) : rows;
    return { rows: shown, waiting: rows.length - shown.filter(isFresh).length };
  };
}

function isListInUse() {
  return Boolean(document.querySelector('main tbody:hover, main tbody :focus-visible'));
}

function heldNote(waiting) {
  return waiting > 0 && html('p', { class: 'muted', 'data-key': 'held' }, `${number(waiting)} more will appear when you move off the list.`);
}

// A later page that has become empty gives way to the one before it.
function leaveEmptyPage(route, rows) {
  const parameters = [...route.parameters];
  const last = parameters.findLastIndex(([name]) => name === 'page');
  if (rows.length > 0 || last < 0) return false;
  location.replace(routeTo(route.view, parameters.toSpliced(last, 1)));
  return true;
}
