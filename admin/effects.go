package admin

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
)

// effectsOf says what an outcome did beside sending its text.
func effectsOf(o journal.Outcome) (did []string) {
	if o.Effects.Commit != "" {
		did = append(did, "committed documents")
	}
	if o.Effects.State {
		did = append(did, "stored state")
	}
	if o.Effects.Pause {
		did = append(did, "handed over")
	}
	if o.Effects.Wake && o.Wake != nil {
		did = append(did, "wakes after "+o.Wake.At.Sub(o.At).Round(time.Second).String())
	}
	if len(o.Buttons) > 0 {
		did = append(did, fmt.Sprint(len(o.Buttons), " button(s)"))
	}
	if len(o.Attachments) > 0 {
		did = append(did, fmt.Sprint(len(o.Attachments), " attached"))
	}
	for _, fault := range o.Dropped {
		did = append(did, "left out its "+fault)
	}
	return did
}

// summarizePrepare names the documents that a draft asks to write, and those that it depends on.
func summarizePrepare(p journal.Prepare) string {
	commit := cmp.Or(p.Effects.Commit, &journal.Outline{})
	var parts []string
	for _, w := range commit.Writes {
		parts = append(parts, w.Operation+" "+w.Path)
	}
	for _, d := range commit.DependsOn {
		parts = append(parts, "depend on "+d.Path)
	}
	return strings.Join(parts, ", ")
}

// inTheWayOf names the documents for which the gate refused a draft.
func inTheWayOf(d journal.Discard) string {
	var inTheWay []string
	for _, r := range d.Refusal {
		inTheWay = append(inTheWay, r.Path+" ("+r.Reason+")")
	}
	return strings.Join(inTheWay, ", ")
}
