package models

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder"
)

const pdfType = "application/pdf"

// unknownPart is how llama.cpp, vLLM and Ollama say that they know no part for a file.
var unknownPart = regexp.MustCompile(`unsupported content\[\]\.type|part type: '?file|invalid message format`)

// pdfSupport keeps a PDF that an endpoint refuses from costing a turn its images, its text files or its history.
type pdfSupport struct {
	lacking atomic.Bool // The endpoint has said that it takes no files at all.
}

// ask calls a model with all the PDFs of a turn. While that is refused, it tries with only the newest, and then with none.
func (s *pdfSupport) ask(ctx context.Context, turn responder.Turn, model responder.ModelFunc) (responder.Answer, error) {
	for {
		if s.lacking.Load() {
			turn = withoutPDFs(turn, func(responder.Attachment) bool { return true })
		}
		sent := pdfsOf(turn)
		answer, err := model(ctx, turn)
		if len(sent) == 0 || !mayBeAboutPDFs(err) || answer.Usage != nil {
			return answer, err
		}
		if unknownPart.MatchString(strings.ToLower(err.Error())) {
			s.lacking.Store(true)
		}
		newest := sent[len(sent)-1].ID
		fewer := withoutPDFs(turn, func(a responder.Attachment) bool { return a.ID != newest })
		if len(pdfsOf(fewer)) == len(sent) {
			fewer = withoutPDFs(turn, func(responder.Attachment) bool { return true })
		}
		turn = fewer
	}
}

// mayBeAboutPDFs includes every error that would fail the turn, since a gateway may refuse files with a 402 or a 404.
func mayBeAboutPDFs(err error) bool {
	call, _ := errors.AsType[*journal.CallError](err)
	hint, _ := errors.AsType[*responder.RetryHint](err)
	return call != nil && call.Cause == journal.Rejected || hint != nil && hint.Never
}

// pdfsOf returns the PDFs that a turn shows, oldest first.
func pdfsOf(turn responder.Turn) (pdfs []responder.Attachment) {
	for _, messages := range [][]responder.Message{turn.History, turn.Pending} {
		for _, m := range messages {
			pdfs = append(pdfs, m.PDFs()...)
		}
	}
	return pdfs
}

// withoutPDFs returns a turn that has a note in place of each unwanted PDF.
func withoutPDFs(turn responder.Turn, unwanted func(responder.Attachment) bool) responder.Turn {
	if !slices.ContainsFunc(pdfsOf(turn), unwanted) {
		return turn
	}
	without := func(messages []responder.Message) []responder.Message {
		messages = slices.Clone(messages)
		for i := range messages {
			m := &messages[i]
			m.Attachments = slices.Clone(m.Attachments)
			for j, a := range m.Attachments {
				if a.IsPDF() && a.HasContent() && unwanted(a) {
					m.Attachments[j] = responder.Attachment{Type: a.Type, Name: a.Name, ID: a.ID}
					m.Text = strings.TrimPrefix(m.Text+"\n["+cmp.Or(a.Name, a.Type)+" is not shown: the model could not read it]", "\n")
				}
			}
		}
		return messages
	}
	turn.History = without(turn.History)
	turn.Pending = without(turn.Pending)
	return turn
}
