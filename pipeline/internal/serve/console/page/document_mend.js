// Puts a document back as it was. Each way is an ordinary write, so it is audited and can itself be undone.

const consoleAgent = 'console'; // The gate counts no refusal of this agent as a conflict.
const obstaclesShown = 50;
// A round lasts until a write has been answered, so that a later press is not taken for a retry.
let mendingRound;

function mendingButtons({ path, entry, latest, stored, writes, choose, showObstacles }) {
  // The key makes it safe to try again after a lost answer. A revert names a version, and the server finds its document wherever that is now.
  const button = (label, warning, operation, plan) => mendingButton(label, warning, wordsForMended, async () => {
    mendingRound ??= randomId('mend', 2);
    const request = { ...await plan(), agent: consoleAgent, tokens: 0, idempotency_key: `${label} ${entry.version} ${latest.version} ${mendingRound}` };
    const answer = await callGate(operation, request).catch(problem => {
      showObstacles(problem.refusals);
      throw new Error(wordsForRefused(problem));
    });
    mendingRound = undefined;
    const results = answer.results ?? [answer];
    const result = results.find(result => result.path === path) ?? results.find(result => result.moved_from === path) ?? results[0];
    if (result.path === path) choose({ entry: result.version, against: null });
    else location.hash = routeTo('document', { path: result.path });
    return answer;
  });
  const [label, warning] = wordsForUndoing(entry);
  const exists = latest.operation !== 'delete';
  const canUndo = entry.operation === 'delete' && !entry.moved_to ? !exists : exists || Boolean(latest.moved_to);
  const canRestore = exists && stored && entry.version < latest.version;
  const named = () => ({ path: entry.path, version: entry.version });
  return [
    canUndo && button(label, warning, 'revert', named),
    writes.length > 1 && button('Revert the whole commit',
      `This undoes its changes to all ${number(writes.length)} documents together, or to none if later changes are in the way.`, 'revert_commit', named),
    canRestore && button('Restore this version', 'This replaces the current content with this version’s. Every later change is dropped, but stays in the history.',
      'put', () => restoringOf(path, entry.version, latest.version)),
  ];
}

function wordsForMended({ forgotten }) {
  return forgotten ? `Done, but for ${count(forgotten, 'version')} that had been purged or pruned.` : 'Done. The history has a new version.';
}

function wordsForRefused({ status, message, refusals }) {
  if (refusals.length === 0) return message;
  const others = refusals.length > 1 ? ` and ${number(refusals.length - 1)} more` : '';
  return `Nothing was changed, because ${status === 423 ? 'a reservation is' : 'later changes are'} in the way: ${refusals[0].path}${others}.`;
}

// obstacleList names each document that was in the way, with what had happened to it.
function obstacleList(refusals) {
  const obstacle = ({ path, cause, changed_by: agents, diff }) => html('li', { class: 'stack', 'data-key': path },
    html('p', {}, documentLink(path), `: ${cause}.`, agents && [' Last changed by ', agentName(agents[0]), '.']),
    diff && excerptOfDiff(diff));
  return html('div', { class: 'stack obstacles', 'data-key': 'obstacles' },
    html('h3', { class: 'error' }, `In the way: ${count(refusals.length, 'document')}`),
    html('ul', { class: 'stack' }, refusals.slice(0, obstaclesShown).map(obstacle)),
    refusals.length > obstaclesShown && html('p', { class: 'muted' }, `Only the first ${obstaclesShown} are shown.`));
}

// The content comes from the server and never from the tab, since it may have been purged since it was shown.
async function restoringOf(path, version, current) {
  const stored = await readIfKept('get', { path, version });
  if (!stored) throw new Error('Nothing was changed, because that version is no longer kept.');
  return { path, version: current, content: stored.content, base64: stored.base64 };
}

function wordsForUndoing({ path, operation, previous, moved_from: movedFrom, moved_to: movedTo }) {
  if (movedFrom || movedTo) return ['Move it back', ['This moves the document back to ', html('bdi', {}, movedFrom ?? path), ', from wherever it is now.']];
  if (operation === 'delete') return ['Bring it back', 'This brings the document back as it was before it was deleted.'];
  if (!previous) return ['Revert this change', 'This version created the document, so reverting it deletes the document, unless that has changed since.'];
  return ['Revert this change', 'This undoes what this version changed, and keeps the later changes. If they touch the same lines, nothing is changed.'];
}

// mendingButton asks before it acts. Its key keeps a redraw from turning the button that has the focus into another.
function mendingButton(label, warning, done, action) {
  return fill(actionButton(label, done, action, { warning: html('p', {}, warning) }), { 'data-key': label }, []);
}
