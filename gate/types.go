package gate

import "time"

// Operation is the kind of a write.
type Operation string

// The kinds of write.
const (
	OpCreate     Operation = "create"
	OpPut        Operation = "put"
	OpAppend     Operation = "append"
	OpEdit       Operation = "edit"
	OpMergePatch Operation = "merge_patch"
	OpJSONPatch  Operation = "json_patch"
	OpDelete     Operation = "delete"
	OpMove       Operation = "move"
	OpRevert     Operation = "revert"
	// OpRead is a commit's [Dependency]. It is in the audit trail only if it was refused.
	OpRead Operation = "read"
)

// Entry is a line of the audit trail: a version, or a write that was refused.
type Entry struct {
	Path string `json:"path,omitempty"`
	// Version grows with each write to any document, so it does not count this one's writes. It is 0 for a refusal.
	Version   uint64    `json:"version,omitempty"`
	Operation Operation `json:"operation,omitempty"`
	Agent     string    `json:"agent,omitempty"`
	At        time.Time `json:"at,omitzero"`
	// Tokens is what the agent said that the write cost. Nil is unknown.
	Tokens *int `json:"tokens,omitempty"`
	// Size is the length of the version's content.
	Size int `json:"size"`
	// Base is the version that the agent had seen, if it named one.
	Base uint64 `json:"base,omitempty"`
	// Previous is the version that was current, or 0 if the document did not exist.
	Previous uint64 `json:"previous,omitempty"`
	// Held is who holds the document, in a listing. Takes is how often it has been taken, there and in a [Task].
	Held  *Hold `json:"held,omitempty"`
	Takes int   `json:"takes,omitempty"`
	// Merged says that the write landed on a version other than Base.
	Merged bool `json:"merged,omitempty"`
	// Refused is why the write changed nothing.
	Refused Reason `json:"refused,omitempty"`
	// OwnFault says that no other writer caused that, though the reason is one that they can cause.
	OwnFault bool `json:"own_fault,omitempty"`
	// Executable is the file's bit of that name, for a folder that is kept in step with the document.
	Executable bool `json:"executable,omitempty"`
	// Commit is the same for all versions of one commit, and empty for a write that was made alone.
	Commit string `json:"commit,omitempty"`
	// MovedFrom is on the version that a move made, and MovedTo on the delete that it left behind.
	MovedFrom string `json:"moved_from,omitempty"`
	MovedTo   string `json:"moved_to,omitempty"`
	// Reverts is the version that it undid, or was refused to undo.
	Reverts uint64 `json:"reverts,omitempty"`
	// Stale is the version's sources that have changed since, or are stale themselves. Only a read and a listing set it.
	// An answer that has many of them counts some in MoreStale instead.
	Stale     []string `json:"stale,omitempty"`
	MoreStale int      `json:"more_stale,omitempty"`
}

func (e Entry) exists() bool { return e.Version > 0 && e.Operation != OpDelete }

// current returns the version that a write must name, or 0.
func (e Entry) current() uint64 {
	if !e.exists() {
		return 0
	}
	return e.Version
}

// Document is one version and its bytes, exactly as they were written.
type Document struct {
	Entry
	Content []byte `json:"-"`
}

// Result is the version that a write made. If it is Merged, Content holds
// changes that the writer has not seen: build the next write on that.
type Result struct {
	Document
	// Changes is a bounded diff of what others changed since the base, if one was named.
	Changes string `json:"changes,omitempty"`
	// Replayed says that an earlier request with this idempotency key made the version.
	Replayed bool `json:"replayed,omitempty"`
}

// Options say what a write was computed from, and by whom.
type Options struct {
	// Base is the version that the writer saw. The write is refused if that is
	// no longer current, unless it can be merged.
	Base uint64
	// Merge lets a put, an append or an edit land on a newer version than Base.
	Merge bool
	// Agent and Tokens go into the audit trail.
	Agent  string
	Tokens *int
	// IdempotencyKey makes a retry safe: the same write under the same key is applied once.
	IdempotencyKey string
	// Reservation is the token from [Gate.Reserve]. A write that succeeds releases it. One from [Gate.Take] lasts until a delete or a move.
	Reservation string
	// Executable sets or clears [Entry.Executable]. Nil keeps it.
	Executable *bool
}

// Edit replaces Old, which must stand exactly once in the document, or with ReplaceAll at least once.
type Edit struct {
	Old string `json:"old"`
	New string `json:"new"`
	// ReplaceAll replaces Old wherever it stands.
	ReplaceAll bool `json:"replace_all,omitempty"`
}
