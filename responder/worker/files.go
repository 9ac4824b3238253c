package worker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/fair"
	"github.com/turngate/turngate/internal/kit/picture"
	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// loadImages gives their data to the pending images that lack it or have too many pixels, and to
// those that are recalled, newest first. One that fails or is over the budget is only named.
// It returns how many bytes of the budget are left.
func (w *worker) loadImages(ctx context.Context, request responder.Turn, recalled []journal.FileID) (left int) {
	left = w.ImageBytes
	largest := min(w.ImageBytes, limits.Image) // If this went by what is left, an image would differ from turn to turn.
	load := func(ctx context.Context, messages []responder.Message, wanted func(responder.Attachment) bool) {
		for _, m := range slices.Backward(messages) {
			for i, a := range m.Attachments {
				if left <= 0 || request.TextOnly || !wanted(a) || ctx.Err() != nil {
					continue
				}
				id := journal.ParseFileID(a.ID)
				download, cancel := context.WithTimeout(ctx, limits.ImageTime)
				file, err := w.ReadImage(download, request.Conversation, id, largest)
				cancel()
				m.Attachments[i].Data = nil // If it had any, a model would refuse the whole prompt for it.
				switch {
				case len(file.Data) > left:
					w.Logger.Warn("the model gets only the name of an image", "conversation", request.Conversation, "error", noRoom)
				case err == nil:
					m.Attachments[i] = attachmentOf(id, file)
					left -= len(file.Data)
				case !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(err, journal.ErrNotKept):
					w.Logger.Warn("the model gets only the name of an image", "conversation", request.Conversation, "error", err)
				}
			}
		}
	}
	load(ctx, request.Pending, func(a responder.Attachment) bool {
		return lacksImage(a) || a.IsImage() && picture.Side(a.Data) > limits.ImageSide
	})
	if len(recalled) == 0 {
		return left
	}
	ctx, cancel := context.WithTimeout(ctx, limits.RecallTime)
	defer cancel()
	load(ctx, request.History, func(a responder.Attachment) bool {
		return a.IsImage() && slices.Contains(recalled, journal.ParseFileID(a.ID))
	})
	return left
}

func lacksImage(a responder.Attachment) bool { return a.IsImage() && a.URL == "" && len(a.Data) == 0 }

// transcribe runs to its end whatever arrives meanwhile, so that no audio is paid for twice. Only a worker that stops gives it up.
func (h *holder) transcribe(ctx context.Context, step turn.Transcribe) {
	h.leaveQueue()
	said, err := h.awaitWords(ctx, step.Files)
	if errors.Is(err, errDraining) {
		return
	}
	transcript := journal.Transcript{Message: step.Files[0].Message, Text: text.Clip(said, limits.MessageText)}
	if err != nil {
		transcript.Error = describe(err)
		h.w.Logger.Warn("the model gets no transcript of some audio", "conversation", h.key, "error", transcript.Error)
	}
	h.decider.Transcribed(transcript)
}

// awaitWords does not wait again just after a timeout, or each note of a conversation would add one to the person's wait.
func (h *holder) awaitWords(ctx context.Context, files []journal.FileID) (string, error) {
	if time.Since(h.gaveUpListening) < justAfter {
		return "", errNotTried
	}
	slot := h.w.Shared.transcriptions.Join(fair.Request{Owner: h.w.id, Class: h.held.class()})
	if err := h.awaitSlot(ctx, slot, nil); err != nil {
		return "", err
	}
	listening := start(ctx, h.w, h.w.ModelTimeout, func(ctx context.Context) (string, error) {
		defer slot.Release()
		return h.w.listen(ctx, h.key.Conversation(), files)
	})
	said, err := listening.await(h.w.expired, h.pulse.C, func() { h.beat(ctx) })
	if errors.Is(err, context.DeadlineExceeded) {
		h.gaveUpListening = time.Now()
	}
	return said, err
}

const justAfter = 2 * time.Second

var errNotTried = errors.New("not tried, because the transcription before it timed out")

// listen returns what is said in those of the files that could be transcribed, a line for each.
func (w *worker) listen(ctx context.Context, conversation string, files []journal.FileID) (said string, failures error) {
	for _, id := range files {
		words, err := w.listenTo(ctx, conversation, id)
		said, failures = strings.TrimSpace(said+"\n"+words), errors.Join(failures, err)
	}
	return said, failures
}

func (w *worker) listenTo(ctx context.Context, conversation string, id journal.FileID) (string, error) {
	room, err := w.bytes.Take(ctx, budget.Prompts, limits.Audio)
	if err != nil {
		return "", err
	}
	defer room.Release()
	audio, err := w.ReadFile(ctx, conversation, id, limits.Audio)
	if err != nil {
		return "", err
	}
	room.Shrink(len(audio.Data))
	return w.Transcriber(ctx, audio)
}
