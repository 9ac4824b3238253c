package journal

import (
	"cmp"
	"slices"
	"strings"
)

// writersKept is how many of a group's people can be found by name.
const writersKept = 8

// Writers is the names of the last few people who have asked for a reply in a conversation, one on each line, the latest first.
// It is for staff to find them by, and reaches no prompt.
type Writers string

// Writer returns the name of the person who wrote m, or "" if that is unknown or m asks for no reply.
func (m Message) Writer() string {
	if !m.NeedsAnswer() {
		return ""
	}
	return strings.TrimSpace(cmp.Or(m.Author, m.Name))
}

// With puts a name first, unless it is empty.
func (w Writers) With(name string) Writers {
	switch {
	case name == "" || name == w.Latest():
		return w
	case w == "":
		return Writers(name)
	}
	others := slices.DeleteFunc(w.All(), func(other string) bool { return other == name })
	return Writers(name + "\n" + strings.Join(others[:min(len(others), writersKept-1)], "\n"))
}

// Latest returns the name by which a conversation is shown, or "".
func (w Writers) Latest() string {
	name, _, _ := strings.Cut(string(w), "\n")
	return name
}

// All returns the names, the latest first.
func (w Writers) All() []string {
	return strings.FieldsFunc(string(w), func(r rune) bool { return r == '\n' })
}
