package api

import (
	"github.com/turngate/turngate/gate"
)

// LeanField is in any request to the gate that wants an answer to fit a model's context.
const LeanField = "lean"

// Position is a place in a text. Lines and characters count from 1, which is also what 0 means.
type Position struct {
	Line   int `json:"line,omitempty" jsonschema:"the first line; -20 reads the last 20"`
	Column int `json:"column,omitempty" jsonschema:"to go on inside a long line"`
}

// Range is a part of a text. Its zero value is the whole.
type Range struct {
	Position
	Lines int `json:"lines,omitempty" jsonschema:"how many"`
}

// LeanDocument is the answer to a read or a write.
type LeanDocument struct {
	Path string `json:"path"`
	// PartialVersion stands in for Version if the caller has not seen all of the content.
	// Its other name keeps it from being taken for the base of a put by habit.
	Version        uint64 `json:"version,omitempty"`
	PartialVersion uint64 `json:"partial_version,omitempty"`
	Size           int    `json:"size"`
	// Type is the media type of content that is not text. IsImage says that a model can be shown it.
	Type    string `json:"type,omitempty"`
	IsImage bool   `json:"image,omitempty"`
	// Line is where Content begins, if that is only a part.
	Line       int     `json:"line,omitempty"`
	TotalLines int     `json:"total_lines,omitempty"`
	Content    *string `json:"content,omitempty"`
	Changes    string  `json:"changes,omitempty"`
	Replayed   bool    `json:"replayed,omitempty"`
	Next       Next    `json:"next,omitzero"`
	Note       string  `json:"note,omitempty"`
	Staleness
	SourceChanges []gate.SourceChange `json:"source_changes,omitempty"`
}

// Staleness names the first few of a version's stale sources, and counts the others.
type Staleness struct {
	Stale     []string `json:"stale,omitempty"`
	MoreStale int      `json:"more_stale,omitempty"`
}

// LeanProvenance has as many sources as fit, the stale ones first.
type LeanProvenance struct {
	gate.Provenance
	Omitted int `json:"omitted,omitempty"`
}

// LeanReverted is the answer to the revert of a commit.
type LeanReverted struct {
	LeanCommitted
	Forgotten int `json:"forgotten,omitempty"`
}

// Next is the fields to add to a request, in order to read on in the same text.
type Next struct {
	Version uint64 `json:"version,omitempty"`
	From    uint64 `json:"from,omitempty"`
	To      uint64 `json:"to,omitempty"`
	Position
}

// LeanDocuments is the answer to a read of several.
type LeanDocuments struct {
	Documents []LeanDocument `json:"documents"`
	// Omitted counts the last paths, for which there was no room at all.
	Omitted int `json:"omitted,omitempty"`
}

// LeanCommitted is the answer to a commit.
type LeanCommitted struct {
	Results []LeanDocument `json:"results"`
	// Omitted counts the last writes, which landed too, but whose results found no room.
	Omitted int `json:"omitted,omitempty"`
}

// LeanDifference is a part of a diff.
type LeanDifference struct {
	gate.Difference
	Next Next   `json:"next,omitzero"`
	Note string `json:"note,omitempty"`
}

// LeanListing is a page of a [gate.Listing], with only what it takes to choose a document.
type LeanListing struct {
	Documents []Listed `json:"documents"`
	Next      string   `json:"next,omitempty"`
	Through   uint64   `json:"through,omitempty"`
	Total     *int     `json:"total,omitempty"`
}

// Listed is a document, or a folder, which has only a path that ends in a slash.
type Listed struct {
	Path    string     `json:"path"`
	Version uint64     `json:"version,omitempty"`
	Size    *int       `json:"size,omitempty"`
	Deleted bool       `json:"deleted,omitempty"`
	MovedTo string     `json:"moved_to,omitempty"`
	Agent   string     `json:"agent,omitempty"`
	Held    *gate.Hold `json:"held,omitempty"`
	Takes   int        `json:"takes,omitempty"`
	Staleness
}

// LeanStats has only the rows with the most conflicts.
type LeanStats struct {
	gate.Stats
	// Omitted counts the other rows of the whole answer.
	Omitted int `json:"omitted,omitempty"`
}

// Pattern is what to look for in each line.
type Pattern struct {
	Text       string `json:"pattern" jsonschema:"literal text, unless regex is set"`
	Regex      bool   `json:"regex,omitempty"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
}

// Found is the answer to a search.
type Found struct {
	Matches []Match `json:"matches"`
	// Searched counts the texts that were looked at, and Binary the documents that were passed over.
	Searched int `json:"searched"`
	Binary   int `json:"binary,omitempty"`
	// Next is the "after" of the request that goes on, or empty if nothing is left.
	Next string `json:"next,omitempty"`
	Note string `json:"note,omitempty"`
}

// Match is a line that has the pattern.
type Match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	// Column is where Text begins, if the line is too long to show whole.
	Column int    `json:"column,omitempty"`
	Text   string `json:"text"`
}
