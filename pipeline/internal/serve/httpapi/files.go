package httpapi

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/browser"
)

var errNotOwnFile = api.NewProblem(http.StatusUnauthorized, "a conversation's token opens only the files that its pages have sent")

// getFile sends an attachment as a download, so that no browser runs what a person sent.
func getFile(bot *Bot, w http.ResponseWriter, r *http.Request) error {
	id := journal.ParseFileID(r.PathValue("file"))
	if err := checkPagesOwn(bot, r, id); err != nil {
		return err
	}
	if err := follow.CheckFile(r.Context(), bot.Log, r.PathValue("id"), id); err != nil {
		return err
	}
	file, content, err := bot.Files.Open(r.Context(), r.PathValue("id"), id)
	if err != nil {
		return err
	}
	defer content.Close()
	if file.URL != "" && redirectQuery.text(r) == "false" {
		w.Header().Set("Location", file.URL)
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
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

// checkPagesOwn refuses a page any file that it has not sent, in the same words whether or not there is one.
func checkPagesOwn(bot *Bot, r *http.Request, id journal.FileID) error {
	if !isPage(r) {
		return nil
	}
	if id.Message == 0 {
		return errNotOwnFile
	}
	key, entry, err := bot.Log.Entry(r.Context(), id.Message)
	if err == nil && (key.Conversation() != r.PathValue("id") || !browser.IsOwn(entry)) {
		return errNotOwnFile
	}
	return err
}
