package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/tokens"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// omission is why a model is not shown a file, in the words that the model is told.
type omission string

const (
	tooLong    omission = "it is too long"
	unreadable omission = "it could not be read"
	notText    omission = "it is not text in UTF-8, or in UTF-16 with a byte-order mark"
	onlyLinked omission = "only a link to it was sent"
	noRoom     omission = "there is no room for it"
	noPDFs     omission = "the model takes no PDFs"
	notTaken   omission = "it is too long for the model, or the model refused it"
)

// pdfHeaderWithin is how far into a PDF its header may be.
const pdfHeaderWithin = 1024

// fileReader gives one prompt of a chat model its text files and PDFs.
type fileReader struct {
	w                 *worker
	conversation      string
	textLeft, pdfLeft int             // bytes
	weight            tokens.Estimate // of all that it has added to the prompt
}

// loadReadables quotes each text file in its message, gives each PDF its data, and notes in the message why any other is
// not shown. The newest go first. A message reads the same when it is pending and when it is in the history.
// It returns the weight of all that.
func (w *worker) loadReadables(ctx context.Context, request responder.Turn, step turn.Generate, pdfBytes int) tokens.Estimate {
	r := fileReader{w: w, conversation: request.Conversation, textLeft: limits.PromptTextFiles, pdfLeft: pdfBytes}
	for i := range slices.Backward(request.Pending) {
		r.load(ctx, &request.Pending[i], func(chat.Attachment) omission {
			if step.TextOnly || step.Unread {
				return notTaken
			}
			return ""
		})
	}
	if len(step.Recalled) > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limits.RecallTime)
		defer cancel()
	}
	for i := range slices.Backward(request.History) {
		r.load(ctx, &request.History[i], func(a chat.Attachment) omission {
			if !slices.Contains(step.Recalled, journal.ParseFileID(a.ID)) {
				return noRoom
			}
			return ""
		})
	}
	return r.weight
}

func (r *fileReader) load(ctx context.Context, m *responder.Message, barred func(chat.Attachment) omission) {
	for i, a := range m.Attachments {
		if m.Role != responder.User || !isReadable(a) {
			continue
		}
		m.Attachments[i] = chat.Attachment{Type: a.Type, Name: a.Name, ID: a.ID}
		why := barred(a)
		switch {
		case why != "":
		case a.IsPDF():
			why = r.readPDF(ctx, a, &m.Attachments[i])
		default:
			why = r.readText(ctx, a, m)
		}
		if why != "" {
			r.add(m, "["+cmp.Or(a.Name, a.Type)+" is not shown: "+string(why)+"]")
		}
	}
}

// add puts lines at the end of a message.
func (r *fileReader) add(m *responder.Message, lines string) {
	if m.Text != "" {
		m.Text += "\n"
	}
	m.Text += lines
	r.weight += tokens.Of(lines) + authorsIn(lines, tokens.Of(m.Author))
}

// authorsIn sums a measure of the author's name over some lines, since a prompt has that name before each.
func authorsIn[N ~int](lines string, author N) N { return N(strings.Count(lines, "\n")) * author }

func (r *fileReader) readText(ctx context.Context, a chat.Attachment, into *responder.Message) omission {
	file, why := r.fetch(ctx, a)
	if why != "" {
		return why
	}
	content, isText := textOf(file)
	switch {
	case file.URL != "":
		return onlyLinked
	case !isText:
		return notText
	case len(content) > limits.TextFile:
		return tooLong
	}
	quote := quoted(cmp.Or(a.Name, a.Type), content)
	size := len(quote) + authorsIn(quote, len(into.Author))
	if size > r.textLeft {
		return noRoom
	}
	r.textLeft -= size
	r.add(into, quote)
	return ""
}

func (r *fileReader) readPDF(ctx context.Context, a chat.Attachment, into *chat.Attachment) omission {
	if r.w.ImageBytes == 0 { // Providers show a model each page as an image.
		return noPDFs
	}
	file, why := r.fetch(ctx, a)
	switch {
	case why != "":
		return why
	case file.URL == "" && !bytes.Contains(file.Data[:min(len(file.Data), pdfHeaderWithin)], []byte("%PDF-")):
		return unreadable
	case len(file.Data) > r.pdfLeft:
		return noRoom
	}
	r.pdfLeft -= len(file.Data)
	r.weight += tokens.OfPDF(file.Data)
	into.URL, into.Data = file.URL, file.Data
	return ""
}

// fetch returns an attachment with its data or its URL.
func (r *fileReader) fetch(ctx context.Context, a chat.Attachment) (chat.Attachment, omission) {
	if a.HasContent() {
		if len(a.Data) > mostBytesOf(a) {
			return a, tooLong
		}
		return a, ""
	}
	ctx, cancel := context.WithTimeout(ctx, limits.ImageTime)
	defer cancel()
	file, err := r.w.ReadFile(ctx, r.conversation, journal.ParseFileID(a.ID), mostBytesOf(a))
	switch {
	case err == nil:
		return file, ""
	case errors.Is(err, journal.ErrFileTooLarge):
		return a, tooLong
	case !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(err, journal.ErrNotKept):
		r.w.Logger.Warn("the model gets only the name of a file", "conversation", r.conversation, "error", err)
	}
	return a, unreadable
}

func isReadable(a chat.Attachment) bool { return a.IsText() || a.IsPDF() }

// mostBytesOf is the size of the largest text file or PDF that is read. UTF-16 takes up to two bytes for each of UTF-8's, and a mark.
func mostBytesOf(a chat.Attachment) int {
	if a.IsPDF() {
		return limits.PDF
	}
	return 2*limits.TextFile + 2
}

// mostReadableBytes is how much the text files and PDFs that a prompt has yet to read may come to.
func (w *worker) mostReadableBytes(step turn.Generate) int {
	var texts, pdfs int
	for a, size := range filesOf(step) {
		switch {
		case size > 0, a.URL != "":
		case a.IsPDF():
			pdfs += mostBytesOf(a)
		case a.IsText():
			texts += mostBytesOf(a)
		}
	}
	return texts + min(pdfs, w.ImageBytes)
}

// filesOf yields the attachments whose content a prompt may show, each with its size, or with 0 if that is not known yet.
func filesOf(step turn.Generate) iter.Seq2[chat.Attachment, int] {
	return func(yield func(chat.Attachment, int) bool) {
		if step.TextOnly {
			return
		}
		for _, line := range step.History {
			for i, a := range line.Attachments {
				if slices.Contains(step.Recalled, journal.FileID{Message: line.Seq, Index: i}) && !yield(a, 0) {
					return
				}
			}
		}
		for _, in := range step.Messages {
			for i, a := range in.Attachments {
				size := len(a.Data)
				if in.Shelved.HasFile(i) {
					size = in.Shelved.Files[i]
				}
				if !yield(a, size) {
					return
				}
			}
		}
	}
}
