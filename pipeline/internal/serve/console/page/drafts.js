// Keeps the words that have been typed for each conversation, until they are sent, it is erased, or their writer signs out.

const draftsKey = storageKey('drafts');
const erasureCheckPause = 10_000;
// A draft has its text, and in seen the conversation's latest entry that its writer had seen.
const drafts = new Map(JSON.parse(sessionStorage.getItem(draftsKey) ?? '[]'));

function keepDraft(conversation, text, seen) {
  if (text.trim()) drafts.set(conversation, { text, seen });
  else drafts.delete(conversation);
  if (drafts.size > 0) sessionStorage.setItem(draftsKey, JSON.stringify([...drafts]));
  else sessionStorage.removeItem(draftsKey);
}

// If the person has written again since an erase, the conversation exists, and begins after all that was seen of it.
function isErasedSince(seen, { events, next }) {
  return seen > 0 && !next && !events.some(event => event.seq <= seen);
}

// latestOf returns a conversation's latest entries, of which an erased one has none.
async function latestOf(conversation, page) {
  try {
    return await callTurns('timeline', { conversation, ...page });
  } catch (problem) {
    if (problem.status === 404) return { events: [] };
    throw problem;
  }
}

// forgetWords drops what was typed for a conversation, if isErased holds for what its writer had seen.
function forgetWords(conversation, isErased) {
  removeFromOutbox(item => item.body.conversation === conversation && isErased(item.seen));
  if (!isErased(drafts.get(conversation)?.seen)) return;
  keepDraft(conversation, '');
  dispatchEvent(new CustomEvent('erased', { detail: conversation }));
}

// A conversation may be erased while another is open.
async function checkForErasures() {
  const kept = [...drafts, ...outbox.map(item => [item.body.conversation, item])];
  for (const [conversation, { seen }] of kept) {
    if (!role || !seen) continue;
    const upToSeen = await latestOf(conversation, { before: seen + 1, limit: 1 }).catch(() => null); // The next check tries again.
    if (upToSeen?.events.length === 0) forgetWords(conversation, other => other > 0 && other <= seen);
  }
}

addEventListener('entered', () => poll(new AbortController().signal, erasureCheckPause, checkForErasures), { once: true });
addEventListener('signedout', () => [...drafts.keys()].forEach(conversation => keepDraft(conversation, '')));
