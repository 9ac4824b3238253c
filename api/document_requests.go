package api

import (
	"encoding/base64"
	"encoding/json"
	"unicode/utf8"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

// A field without omitempty is required, and its jsonschema tag is what a model reads about it.
// A model pays for each tag in each tool that has the field, so a name that explains itself has none.

// Target names a document.
type Target struct {
	Path string `json:"path"`
}

// Writer is what any write may say of itself.
type Writer struct {
	Agent          string `json:"agent,omitempty" jsonschema:"your name"`
	Tokens         *int   `json:"tokens,omitempty" jsonschema:"spent on this, if you know"`
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	Reservation    string `json:"reservation,omitempty" jsonschema:"its token"`
}

// Options returns the gate's options for a write from a base.
func (w Writer) Options(base uint64, merge bool) gate.Options {
	return gate.Options{Base: base, Merge: merge, Agent: w.Agent, Tokens: w.Tokens, IdempotencyKey: w.IdempotencyKey, Reservation: w.Reservation}
}

// Body is bytes inside JSON.
type Body struct {
	Content *string `json:"content" jsonschema:"stored exactly as given"`
	Base64  bool    `json:"base64,omitempty" jsonschema:"content is base64"`
}

// BodyOf keeps text readable, and turns to base64 for whatever JSON would spoil or swell.
func BodyOf(content []byte) Body {
	if isPrintable(content) {
		return Body{Content: new(string(content))}
	}
	return Body{Content: new(base64.StdEncoding.EncodeToString(content)), Base64: true}
}

// isPrintable reports whether content is UTF-8 with no control characters but tabs and line endings.
// It looks at bytes, which is several times faster than decoding characters.
func isPrintable(content []byte) bool {
	for i, b := range content {
		if ' ' <= b && b <= '~' || b == '\n' || b == '\t' || b == '\r' {
			continue
		}
		isLatinControl := b == 0xC2 && i+1 < len(content) && content[i+1] < 0xA0 // U+0080 to U+009F
		if b < utf8.RuneSelf || isLatinControl {
			return false
		}
	}
	return utf8.Valid(content)
}

// Bytes is the inverse of BodyOf.
func (b Body) Bytes() ([]byte, error) {
	switch {
	case b.Content == nil:
		return nil, BadRequest(`the field "content" is missing; send the text, or "" for none`)
	case !b.Base64:
		return []byte(*b.Content), nil
	}
	content, err := base64.StdEncoding.DecodeString(*b.Content)
	if err != nil {
		return nil, BadRequest(`the content is not base64 (%v); mend it, or leave "base64" out`, err)
	}
	return content, nil
}

// The requests.
type (
	// GetRequest reads a version.
	GetRequest struct {
		Target
		Version uint64 `json:"version,omitempty" jsonschema:"an earlier one"`
		Range
	}
	// CreateRequest writes a new document.
	CreateRequest struct {
		Target
		Body
		Writer
	}
	// PutRequest replaces a version.
	PutRequest struct {
		Target
		Version uint64 `json:"version" jsonschema:"the one that you read"`
		Body
		Merge bool `json:"merge,omitempty" jsonschema:"merge with others' changes to other lines"`
		Whole bool `json:"whole,omitempty" jsonschema:"you have read every part of a long document"`
		Writer
	}
	// AppendRequest adds to the end.
	AppendRequest struct {
		Target
		Body
		Lines   bool   `json:"lines,omitempty" jsonschema:"add the newlines that whole lines need"`
		Version uint64 `json:"version,omitempty"`
		Writer
	}
	// EditRequest replaces passages.
	EditRequest struct {
		Target
		Edits   Replacements `json:"edits"`
		Version uint64       `json:"version,omitempty"`
		Writer
	}
	// PatchRequest changes JSON.
	PatchRequest struct {
		Target
		Version uint64          `json:"version" jsonschema:"the one that you read"`
		Patch   json.RawMessage `json:"patch" jsonschema:"a JSON Merge Patch, or a JSON Patch"`
		Writer
	}
	// DeleteRequest removes a version.
	DeleteRequest struct {
		Target
		Version uint64 `json:"version" jsonschema:"the one that you read"`
		Writer
	}
	// ListRequest lists documents.
	ListRequest struct {
		Prefix   string `json:"prefix,omitempty" jsonschema:"only paths that begin so"`
		After    string `json:"after,omitempty"`
		Limit    int    `json:"limit,omitempty"`
		Since    uint64 `json:"since,omitempty" jsonschema:"a version, or an earlier through"`
		Deleted  bool   `json:"deleted,omitempty" jsonschema:"also list deleted ones"`
		Stale    bool   `json:"stale,omitempty" jsonschema:"with changed sources"`
		Glob     string `json:"glob,omitempty" jsonschema:"such as *.md or src/**/*.go"`
		Contains string `json:"contains,omitempty" jsonschema:"in the path, in any case"`
		Shallow  bool   `json:"shallow,omitempty" jsonschema:"one level under prefix, with folders"`
	}
	// WaitRequest lists documents once one has changed.
	WaitRequest struct {
		ListRequest
		Wait string `json:"wait,omitempty" jsonschema:"such as 45s"`
	}
	// GrepRequest searches documents.
	GrepRequest struct {
		Pattern
		Prefix string `json:"prefix,omitempty" jsonschema:"only paths that begin so"`
		Glob   string `json:"glob,omitempty" jsonschema:"such as *.md or src/**/*.go"`
		After  string `json:"after,omitempty"`
		Limit  int    `json:"limit,omitempty"`
	}
	// LogRequest reads an audit trail.
	LogRequest struct {
		Target
		Before uint64 `json:"before,omitempty"`
		Limit  int    `json:"limit,omitempty"`
	}
	// DiffRequest compares versions.
	DiffRequest struct {
		Target
		From  uint64 `json:"from,omitempty"`
		To    uint64 `json:"to,omitempty"`
		Uncut bool   `json:"uncut,omitempty"`
		Position
	}
	// StatsRequest sums conflicts.
	StatsRequest struct {
		Prefix string `json:"prefix,omitempty"`
		Since  string `json:"since,omitempty" jsonschema:"such as 24h"`
	}
	// ReserveRequest queues for a document.
	ReserveRequest struct {
		Target
		TTL   string `json:"ttl,omitempty" jsonschema:"by default 5m"`
		Wait  string `json:"wait,omitempty" jsonschema:"such as 45s"`
		Agent string `json:"agent,omitempty"`
	}
	// ReleaseRequest names a reservation.
	ReleaseRequest struct {
		Target
		Reservation string `json:"reservation" jsonschema:"its token"`
	}
	// BreakRequest ends someone else's reservation.
	BreakRequest struct {
		Target
		Holder string `json:"holder,omitempty" jsonschema:"the id of the reservation, from its queue; by default whichever holds the document"`
	}
	// RenewRequest extends one.
	RenewRequest struct {
		ReleaseRequest
		TTL string `json:"ttl,omitempty" jsonschema:"by default 5m"`
	}
)

// Replacement is a [gate.Edit] in which a forgotten "new" does not pass for a deletion.
type Replacement struct {
	Old        string  `json:"old" jsonschema:"must occur exactly once, unless replace_all"`
	New        *string `json:"new"`
	ReplaceAll bool    `json:"replace_all,omitempty"`
}

// Replacements is the edits of one write.
type Replacements []Replacement

// UnmarshalJSON also takes the list inside a string.
func (r *Replacements) UnmarshalJSON(data []byte) (err error) {
	*r, err = decodeList[Replacement](data, limits.Edits)
	return err
}

// Edits checks that the replacements are few enough, and that each is whole.
func Edits(replacements Replacements) ([]gate.Edit, error) {
	if len(replacements) > limits.Edits {
		return nil, BadRequest("the write has more than %d edits; send from 1 to %[1]d", limits.Edits)
	}
	edits := make([]gate.Edit, len(replacements))
	for i, r := range replacements {
		if r.New == nil {
			return nil, BadRequest(`edit %d has no "new"; send the replacement, or "" to remove the text`, i+1)
		}
		edits[i] = gate.Edit{Old: r.Old, New: *r.New, ReplaceAll: r.ReplaceAll}
	}
	return edits, nil
}

// Version is the answer to a read or a write.
type Version struct {
	gate.Result
	*Body // absent after a write that left exactly what its author sent
	// ContentOmitted says that the content is absent only because a NATS message has no room for it.
	ContentOmitted bool `json:"content_omitted,omitempty"`
	// SourceChanges is in the answer to a read of a stale version.
	SourceChanges []gate.SourceChange `json:"source_changes,omitempty"`
}

// The requests and answers with which an operator looks into the documents.
type (
	// BrowseRequest lists one level.
	BrowseRequest struct {
		Prefix  string `json:"prefix,omitempty"`
		After   string `json:"after,omitempty"`
		Limit   int    `json:"limit,omitempty"`
		Deleted bool   `json:"deleted,omitempty" jsonschema:"also list deleted ones"`
	}
	// Folder is a page of one level. The paths of its folders end in a slash.
	Folder struct {
		Folders   []string     `json:"folders"`
		Documents []gate.Entry `json:"documents"`
		Next      string       `json:"next,omitempty"`
	}
	// HistoryRequest reads or searches what a document's versions changed.
	HistoryRequest struct {
		LogRequest
		Contains string `json:"contains,omitempty" jsonschema:"only versions that added or removed a line with this text, in any case"`
	}
	// CommitOfRequest names one version of a commit.
	CommitOfRequest struct {
		Target
		Version uint64 `json:"version"`
	}
	// QueuesRequest lists reservations.
	QueuesRequest struct {
		Prefix string `json:"prefix,omitempty"`
	}
	// QueueList has a queue for each reserved document.
	QueueList struct {
		Queues []gate.Queue `json:"queues"`
	}
)
