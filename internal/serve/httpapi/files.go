package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

// getFile sends an attachment as a download, so that no browser runs what a person sent.
func getFile(bot *Bot, w http.ResponseWriter, r *http.Request) error {
	id := journal.ParseFileID(r.PathValue("file"))
	if err := checkNotDeleted(r.Context(), bot.Log, r.PathValue("id"), id.Message); err != nil {
		return err
	}
	file, content, err := bot.Files.Open(r.Context(), r.PathValue("id"), id)
	if err != nil {
		return err
	}
	defer content.Close()
	if file.URL != "" {
		http.Redirect(w, r, file.URL, http.StatusFound)
		return nil
	}
	header := w.Header()
	header.Set("Content-Type", file.Type)
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	control := http.NewResponseController(w)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	for err == nil {
		_ = control.SetWriteDeadline(time.Now().Add(limits.Stall)) // A reader that takes nothing is dropped.
		_, err = io.CopyN(w, content, 64<<10)
	}
	if !errors.Is(err, io.EOF) {
		panic(http.ErrAbortHandler) // Only a broken connection keeps half a file from passing for the whole.
	}
	return nil
}

// checkNotDeleted refuses the files of a deleted message, which the log still has.
func checkNotDeleted(ctx context.Context, log journal.Log, conversation string, message uint64) error {
	key, err := names.KeyOf(conversation)
	if err != nil || message == 0 {
		return journal.ErrNotKept
	}
	corrections, _, err := follow.Corrections(ctx, log, key, message-1)
	if corrections.Of(message).Deleted {
		return fmt.Errorf("%w: its message has been deleted", journal.ErrNoFile)
	}
	return err
}
