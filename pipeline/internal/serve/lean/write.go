package lean

import (
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
)

const noteUnseen = "Written. It may hold text that you have not seen, so read it before a put."

// Written answers a write with what others have changed since its base, and never with the content.
func Written(result gate.Result) api.LeanDocument {
	d := describe(result.Document)
	d.Changes, d.Replayed = result.Changes, result.Replayed
	if !isKnown(result) {
		return unseen(d, noteUnseen)
	}
	return d
}

// isKnown reports whether a writer can tell a version's content from its base, its own write and the changes.
func isKnown(result gate.Result) bool {
	switch {
	case result.Operation == gate.OpDelete:
		return true
	case result.Operation == gate.OpRevert:
		return false
	case !result.Merged:
		return true
	}
	// No line of a whole diff begins with a bracket, and one of binary content has no header.
	return strings.HasPrefix(result.Changes, "--- ") && !strings.Contains(result.Changes, "\n[cut: ")
}

// Commit answers each write as [Written] does, with its changes while there is room for them.
func Commit(results []gate.Result) api.LeanCommitted {
	short, long := make([]api.LeanDocument, len(results)), make([]api.LeanDocument, len(results))
	for i, result := range results {
		long[i] = Written(result)
		result.Changes = ""
		short[i] = Written(result)
	}
	shown := share(short, long)
	return api.LeanCommitted{Results: shown, Omitted: len(results) - len(shown)}
}
