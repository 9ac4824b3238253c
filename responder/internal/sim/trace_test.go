package sim

import (
	"fmt"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder/internal/turn"
)

func describeBody(body journal.Body) string {
	switch b := body.(type) {
	case journal.Message:
		return fmt.Sprintf("message %s %q%s", b.ID, b.Text, mark(b.Staff, "by staff"))
	case journal.Control:
		return strings.Join(strings.Fields(fmt.Sprintln(b.Kind, b.ID, b.Text, b.For)), " ")
	case journal.Outcome:
		return fmt.Sprintf("outcome %s %v through #%d %q%s", b.Result, b.Covers, b.Through, b.Text, mark(b.Overtaken, "overtaken"))
	case journal.Discard:
		return fmt.Sprintf("discard by %s, %s", b.Draft.Worker, b.Draft.Discarded)
	case journal.Claim:
		return fmt.Sprintf("claim by %s of %v", b.Worker, b.Covers)
	case journal.Attempt:
		return fmt.Sprintf("attempt %d at #%d", b.Number, b.Reply)
	case journal.Receipt:
		return fmt.Sprintf("receipt of attempt %d at #%d: %s [%s]%s", b.Attempt, b.Reply, b.Result, describeParts(b.Parts), mark(b.Final(), "final"))
	case journal.Resend:
		return fmt.Sprintf("resend #%d", b.Reply)
	}
	return journal.KindOf(body)
}

func describeStep(step turn.Step) string {
	switch s := step.(type) {
	case turn.Read:
		return fmt.Sprintf("read from #%d", s.From)
	case turn.Append:
		return fmt.Sprintf("append %s after #%d", journal.KindOf(s.Record), s.After)
	case turn.Generate:
		var prompt []string
		for _, in := range s.Messages {
			prompt = append(prompt, fmt.Sprintf("#%d %q", in.Seq, in.Text))
		}
		return fmt.Sprintf("generate for %s with %d lines of history%s", strings.Join(prompt, ", "), len(s.History), mark(s.Speculative, "speculative"))
	case turn.Deliver:
		return fmt.Sprintf("deliver #%d", s.Seq)
	case turn.Debounce:
		return "debounce until " + describeTime(s.Window.Due)
	case turn.Postpone:
		return "postpone until " + describeTime(s.Until)
	}
	return strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", step), "turn."))
}

func describeParts(parts []journal.Part) string {
	var words []string
	for _, p := range parts {
		words = append(words, fmt.Sprintf("%s/%d %s%s", p.Receiver, p.Index, p.Result, mark(p.Permanent, "for good")))
	}
	return strings.Join(words, "; ")
}

func describeTime(t time.Time) string { return fmt.Sprintf("%.4f", t.Sub(epoch).Seconds()) }

func mark(applies bool, remark string) string {
	if applies {
		return ", " + remark
	}
	return ""
}
