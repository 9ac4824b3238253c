package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// omission is why a model is not shown a file, in the words that the model is told.
type omission string

const (
	tooLong    omission = "it is too long"
	unreadable omission = "it could not be read"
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
	textLeft, pdfLeft int // bytes
}

// loadReadables quotes each text file in its message, gives each PDF its data, and notes in the message why any other is
// not shown. The newest go first. A message reads the same when it is pending and when it is in the history.
func (w *worker) loadReadables(ctx context.Context, request responder.Turn, recalled []journal.FileID, pdfBytes int) {
	r := fileReader{w: w, conversation: request.Conversation, textLeft: limits.PromptTextFiles, pdfLeft: pdfBytes}
	for i := range slices.Backward(request.Pending) {
		r.load(ctx, &request.Pending[i], func(chat.Attachment) omission {
			if request.TextOnly {
				return notTaken
			}
			return ""
		})
	}
	if len(recalled) > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limits.RecallTime)
		defer cancel()
	}
	for i := range slices.Backward(request.History) {
		r.load(ctx, &request.History[i], func(a chat.Attachment) omission {
			if !slices.Contains(recalled, journal.ParseFileID(a.ID)) {
				return noRoom
			}
			return ""
		})
	}
}

func (r *fileReader) load(ctx context.Context, m *responder.Message, barred func(chat.Attachment) omission) {
	for i, a := range m.Attachments {
		if m.Role != responder.User || !isReadable(a) {
			continue
		}
		m.Attachments[i] = chat.Attachment{Type: a.Type, Name: a.Name, ID: a.ID}
		name := cmp.Or(a.Name, a.Type)
		why := barred(a)
		switch {
		case why != "":
		case a.IsPDF():
			why = r.readPDF(ctx, a, &m.Attachments[i])
		default:
			var content string
			if content, why = r.readText(ctx, a); why == "" {
				m.Text = withLine(m.Text, quoted(name, content))
			}
		}
		if why != "" {
			m.Text = withLine(m.Text, "["+name+" is not shown: "+string(why)+"]")
		}
	}
}

func withLine(text, line string) string {
	if text == "" {
		return line
	}
	return text + "\n" + line
}

func (r *fileReader) readText(ctx context.Context, a chat.Attachment) (string, omission) {
	file, why := r.fetch(ctx, a)
	if why != "" {
		return "", why
	}
	content, isText := textOf(file)
	switch {
	case file.URL != "":
		return "", onlyLinked
	case !isText:
		return "", unreadable
	case len(content) > limits.TextFile:
		return "", tooLong
	case len(content) > r.textLeft:
		return "", noRoom
	}
	r.textLeft -= len(content)
	return content, ""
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
	count := func(a chat.Attachment) {
		switch {
		case a.IsPDF():
			pdfs += mostBytesOf(a)
		case a.IsText():
			texts += mostBytesOf(a)
		}
	}
	for _, line := range step.History {
		for i, a := range line.Attachments {
			if slices.Contains(step.Recalled, journal.FileID{Message: line.Seq, Index: i}) {
				count(a)
			}
		}
	}
	for _, in := range step.Messages {
		for i, a := range in.Attachments {
			if !a.HasContent() && !in.Shelved.HasFile(i) {
				count(a)
			}
		}
	}
	return texts + min(pdfs, w.ImageBytes)
}
