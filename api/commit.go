package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

type (
	// CommitRequest makes several writes together.
	CommitRequest struct {
		Writes         Few[CommitWrite]     `json:"writes"`
		DependsOn      Few[gate.Dependency] `json:"depends_on,omitempty" jsonschema:"what you only read; version 0 means absent"`
		Agent          string               `json:"agent,omitempty"`
		Tokens         *int                 `json:"tokens,omitempty"`
		IdempotencyKey string               `json:"idempotency_key,omitempty"`
	}
	// CommitWrite has the fields of every write. Those that its operation does not take are refused.
	CommitWrite struct {
		Op string `json:"op" jsonschema:"create, put, append, edit, patch, delete, move or revert, with that operation's fields"`
		Target
		Version    uint64          `json:"version,omitempty"`
		Content    *string         `json:"content,omitempty"`
		Base64     bool            `json:"base64,omitempty"`
		Merge      bool            `json:"merge,omitempty"`
		Whole      bool            `json:"whole,omitempty"`
		Lines      bool            `json:"lines,omitempty"`
		Edits      Replacements    `json:"edits,omitempty"`
		Patch      json.RawMessage `json:"patch,omitempty"`
		To         string          `json:"to,omitempty"`
		Executable *bool           `json:"executable,omitempty"`
		Writer
	}
	// Committed has a result for each write, in order.
	Committed struct {
		Results []Version `json:"results"`
	}
	// Reverted has a result for each document that the revert of a commit has changed, without its content.
	Reverted struct {
		Committed
		// Forgotten counts the commit's versions that could not be undone, because they have been purged or pruned.
		Forgotten int `json:"forgotten,omitempty"`
	}
	// VersionRequest names a version, by default the current one.
	VersionRequest struct {
		Target
		Version uint64 `json:"version,omitempty"`
	}
	// GetAllRequest reads several documents.
	GetAllRequest struct {
		Paths Few[string] `json:"paths"`
	}
	// Documents has one for each path, in order.
	Documents struct {
		Documents []Version `json:"documents"`
	}
	// MoveRequest gives a document a new path.
	MoveRequest struct {
		Target
		To      string `json:"to" jsonschema:"the new path, which must be free"`
		Version uint64 `json:"version,omitempty"`
		Writer
	}
	// RevertRequest undoes a version.
	RevertRequest struct {
		Target
		Version uint64 `json:"version" jsonschema:"the one to undo"`
		Writer
	}
)

// Few is a list with an item for each document of a request.
type Few[T any] []T

// UnmarshalJSON also takes the list inside a string.
func (f *Few[T]) UnmarshalJSON(data []byte) (err error) {
	*f, err = decodeList[T](data, limits.CommitPaths)
	return err
}

// decodeList reads a list, or a string that holds one. It stops one past the limit, which is enough for the list to be refused later.
func decodeList[T any](data []byte, limit int) ([]T, error) {
	list := jsontext.Unquoted(data)
	if len(list) < len(data) { // The decoder has checked only that the string is one.
		if err := jsontext.Check(list); err != nil {
			return nil, fmt.Errorf("a list that is sent in a string is broken: %w of that string", err)
		}
	}
	items, err := jsontext.List[T](list, limit)
	if errors.Is(err, jsontext.ErrTooMany) {
		return items, nil
	}
	return items, err
}

// Commit converts the request. Agent is for one that names none.
func (r CommitRequest) Commit(agent string) (gate.Commit, error) {
	c := gate.Commit{DependsOn: r.DependsOn, Agent: cmp.Or(r.Agent, agent), Tokens: r.Tokens, IdempotencyKey: r.IdempotencyKey}
	for i, w := range r.Writes {
		write, err := w.write()
		if err != nil {
			return c, BadRequest("write %d: %v", i+1, err)
		}
		c.Writes = append(c.Writes, write)
	}
	return c, nil
}

func (w CommitWrite) write() (out gate.Write, err error) {
	out = gate.Write{Operation: gate.Operation(w.Op), Path: w.Path, Lines: w.Lines, To: w.To, Options: w.Options(w.Version, w.Merge)}
	out.Executable = w.Executable
	switch w.Op {
	case Create.Name, Put.Name, Append.Name:
		out.Merge = w.Merge || w.Op == Append.Name
		out.Content, err = Body{Content: w.Content, Base64: w.Base64}.Bytes()
	case Edit.Name:
		out.Merge = true
		out.Edits, err = Edits(w.Edits)
	case Patch.Name:
		out.Content = jsontext.Unquoted(w.Patch)
		out.Operation = PatchOperation(out.Content)
	case Revert.Name:
		out.Reverts, out.Base = w.Version, 0
	case Delete.Name, Move.Name:
	default:
		return out, fmt.Errorf(`its "op" is %.40q; use create, put, append, edit, patch, delete, move or revert`, w.Op)
	}
	return out, cmp.Or(err, w.checkFields())
}

// checkFields refuses a field that belongs to another operation, since the write would not do what its author meant.
func (w CommitWrite) checkFields() error {
	for _, field := range []struct {
		name        string
		given, fits bool
	}{
		{"content", w.Content != nil, w.Op == Create.Name || w.Op == Put.Name || w.Op == Append.Name},
		{"base64", w.Base64, w.Content != nil},
		{"whole", w.Whole, w.Op == Put.Name},
		{"merge", w.Merge, w.Op == Put.Name},
		{"lines", w.Lines, w.Op == Append.Name},
		{"edits", w.Edits != nil, w.Op == Edit.Name},
		{"patch", w.Patch != nil && string(w.Patch) != "null", w.Op == Patch.Name},
		{"to", w.To != "", w.Op == Move.Name},
	} {
		if field.given && !field.fits {
			return fmt.Errorf("%s takes no %q; leave it out", w.Op, field.name)
		}
	}
	return nil
}

// PatchOperation tells a JSON Patch, which is a list, from a merge patch.
func PatchOperation(patch json.RawMessage) gate.Operation {
	if bytes.HasPrefix(patch, []byte("[")) {
		return gate.OpJSONPatch
	}
	return gate.OpMergePatch
}

// ParseCommit reads a commit from a turn's effects or from a file. It refuses a field that it would ignore, since nobody would be told of that.
func ParseCommit(body []byte) (gate.Commit, error) {
	if ignored := Commit.Shape.Ignored(body); len(ignored) > 0 {
		return gate.Commit{}, BadRequest("a commit has no field %s; correct the name, or leave it out", strings.Join(ignored, " or "))
	}
	request, err := Decode[CommitRequest](body)
	if err != nil {
		return gate.Commit{}, err
	}
	return request.Commit("")
}
