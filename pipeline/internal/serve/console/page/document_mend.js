// Puts a document back as it was. Each way is an ordinary write, so it is audited and can itself be undone.

const consoleAgent = 'console';
const mendingRefusals = {
  412: 'Nothing was changed, because later changes are in the way.',
  423: 'Nothing was changed, because an agent has reserved the document.',
};

function mendingButtons({ path, entry, latest, stored, writes, choose }) {
  // The key makes it safe to try again after a lost answer.
  const button = (label, warning, plan) => mendingButton(label, warning, 'Done. The history has a new version.', async () => {
    const changes = await plan();
    const request = { writes: changes, agent: consoleAgent, idempotency_key: `${label} ${entry.version} ${latest.version}` };
    const { results } = await callGate('commit', request).catch(problem => {
      throw new Error(mendingRefusals[problem.status] ?? problem.message);
    });
    const result = results[Math.max(0, changes.findIndex(change => change.path === path))];
    if (result.path === path) choose({ entry: result.version, against: null });
    else location.hash = routeTo('document', { path: result.path });
  });
  const [label, warning] = wordsForUndoing(entry);
  const exists = latest.operation !== 'delete';
  const canUndo = entry.operation === 'delete' ? !exists && !entry.moved_to : exists && (!entry.moved_from || entry.path === path);
  const canRestore = exists && stored && entry.version < latest.version;
  return [
    canUndo && button(label, warning, () => [undoingOf({ ...entry, path })]),
    writes.length > 1 && button('Revert the whole commit',
      `This undoes its changes to all ${number(writes.length)} documents together, or to none if later changes are in the way.`, () => writes.map(undoingOf)),
    canRestore && button('Restore this version', 'This replaces the current content with this version’s. Every later change is dropped, but stays in the history.',
      async () => [await restoringOf(path, entry.version, latest.version)]),
  ];
}

// The content comes from the server and never from the tab, since it may have been purged since it was shown.
async function restoringOf(path, version, current) {
  const stored = await readIfKept('get', { path, version });
  if (!stored) throw new Error('Nothing was changed, because that version is no longer kept.');
  return { op: 'put', path, version: current, content: stored.content, base64: stored.base64 };
}

function undoingOf({ path, version, moved_from: movedFrom }) {
  return movedFrom ? { op: 'move', path, to: movedFrom } : { op: 'revert', path, version };
}

function wordsForUndoing({ operation, previous, moved_from: movedFrom }) {
  if (movedFrom) return ['Move it back', ['This moves the document back to ', html('bdi', {}, movedFrom), '.']];
  if (operation === 'delete') return ['Bring it back', 'This brings the document back as it was before it was deleted.'];
  if (!previous) return ['Revert this change', 'This version created the document, so reverting it deletes the document, unless that has changed since.'];
  return ['Revert this change', 'This undoes what this version changed, and keeps the later changes. If they touch the same lines, nothing is changed.'];
}

// mendingButton asks before it acts. Its key keeps a redraw from turning the button that has the focus into another.
function mendingButton(label, warning, done, action) {
  return fill(actionButton(label, done, action, { warning: html('p', {}, warning) }), { 'data-key': label }, []);
}
