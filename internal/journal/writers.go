package journal

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
)

const (
	// writersKept is how many of a group's people can be found by name.
	writersKept = 8
	// marksKept is how many of a person's messages are kept track of: their first, and their latest.
	marksKept = 4
)

// Writers is the names of the last few people who have asked for a reply in a conversation. It is for staff to find
// them by, and reaches no prompt.
//
// Each line is a name, a tab and the mark of a message with that name, the latest first. A name goes with the last of
// its lines, so it never outlasts the messages that it came from. It may go sooner, since few of those have a line.
type Writers string

// Writer returns the name of the person who wrote m, or "" if that is unknown or m asks for no reply.
func (m Message) Writer() string {
	if !m.NeedsAnswer() {
		return ""
	}
	return strings.TrimSpace(cmp.Or(m.Author, m.Name))
}

// With puts the name of the message with an id first, unless that name is empty.
func (w Writers) With(name, id string) Writers {
	if name == "" {
		return w
	}
	added := name + markOf(id)
	lines := slices.DeleteFunc(w.lines(), func(line string) bool { return line == added })
	lines = slices.Insert(lines, 0, added)
	own := make([]int, 0, marksKept+1)
	for i, line := range lines {
		if nameIn(line) == name {
			own = append(own, i)
		}
	}
	if len(own) > marksKept {
		lines = slices.Delete(lines, own[marksKept-1], own[marksKept-1]+1)
	}
	if all := namesIn(lines); len(all) > writersKept {
		lines = slices.DeleteFunc(lines, func(line string) bool { return nameIn(line) == all[writersKept] })
	}
	return Writers(strings.Join(lines, "\n"))
}

// Without forgets the message with an id.
func (w Writers) Without(id string) Writers {
	mark := markOf(id)
	lines := slices.DeleteFunc(w.lines(), func(line string) bool { return strings.HasSuffix(line, mark) })
	return Writers(strings.Join(lines, "\n"))
}

// Latest returns the name by which a conversation is shown, or "".
func (w Writers) Latest() string {
	line, _, _ := strings.Cut(string(w), "\n")
	return nameIn(line)
}

// All returns the names, the latest first.
func (w Writers) All() []string { return namesIn(w.lines()) }

func (w Writers) lines() []string {
	return strings.FieldsFunc(string(w), func(r rune) bool { return r == '\n' })
}

// markOf ends the line of a message. It is shorter than most ids, and two that collide can only make a name go sooner.
func markOf(id string) string {
	return "\t" + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(id))), 36)
}

func nameIn(line string) string {
	name, _, _ := strings.Cut(line, "\t")
	return name
}

func namesIn(lines []string) (all []string) {
	for _, line := range lines {
		if name := nameIn(line); !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}
