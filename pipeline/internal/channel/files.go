package channel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
)

// Files gives the content of the attachments of any message or reply, from the log or from the service that keeps them. It is safe for concurrent use.
type Files struct {
	log   journal.Log
	links Links
	known recent.Map[[]byte] // what prompts have shown, so that each draft and each later turn need not download it again
}

// NewFiles returns the files of a bot.
func NewFiles(log journal.Log, links Links) *Files {
	size := func(data []byte) int { return len(data) }
	return &Files{log: log, links: links, known: recent.Map[[]byte]{Keep: limits.LoopWindow, Most: limits.KnownImages, Size: size, Room: stream.ShareOf(log.JetStream).Caches()}}
}

// located is an attachment, and where its data is if its message does not have that.
type located struct {
	chat.Attachment
	// link is set if a service keeps it.
	link *Link
	// id names it on that service, or among all uploads.
	id string
	// uploaded opens it if it is part of an upload, and size is its length then.
	uploaded func() (io.Reader, error)
	size     int
}

// Open returns an attachment and its content, which the caller must close. One that has a URL has no content:
// turngate fetches no address that a producer chose.
func (f *Files) Open(ctx context.Context, conversation string, id journal.FileID) (chat.Attachment, io.ReadCloser, error) {
	file, err := f.locate(ctx, conversation, id)
	if err != nil {
		return chat.Attachment{}, nil, err
	}
	content, err := file.open(ctx)
	return file.Attachment, content, err
}

func (file located) open(ctx context.Context) (io.ReadCloser, error) {
	switch {
	case file.link != nil:
		return file.download(ctx)
	case file.uploaded != nil:
		content, err := file.uploaded()
		return io.NopCloser(content), err
	}
	return io.NopCloser(bytes.NewReader(file.Data)), nil
}

// Read returns an attachment with its URL, or else with its data if that has at most limit bytes.
func (f *Files) Read(ctx context.Context, conversation string, id journal.FileID, limit int) (chat.Attachment, error) {
	file, err := f.locate(ctx, conversation, id)
	switch {
	case file.link != nil:
		file.Data, err = f.fetch(ctx, file, limit)
	case file.uploaded != nil && file.size <= limit:
		file.Data, err = file.readUploaded()
	}
	if max(len(file.Data), file.size) > limit {
		return chat.Attachment{}, fmt.Errorf("%w: it is over %d bytes", journal.ErrFileTooLarge, limit)
	}
	return file.Attachment, err
}

func (f *Files) locate(ctx context.Context, conversation string, id journal.FileID) (located, error) {
	if id.Message == 0 {
		return located{}, journal.ErrNotKept
	}
	key, entry, err := f.log.Entry(ctx, id.Message)
	if err != nil {
		return located{}, err
	}
	attachments := journal.AttachmentsOf(entry.Body)
	if key.Conversation() != conversation || id.Index >= len(attachments) {
		return located{}, journal.ErrNotKept
	}
	file := located{Attachment: attachments[id.Index]}
	if file.URL != "" || len(file.Data) > 0 {
		return file, nil
	}
	m, _ := entry.Body.(journal.Message) // Only a message keeps its files elsewhere.
	if file.size = m.Upload.File(id.Index).Size; file.size > 0 {
		file.uploaded = func() (io.Reader, error) { return f.log.OpenUploaded(ctx, key, m.Upload, id.Index) }
		file.id = fmt.Sprintf("%s.%s.%d", key, m.Upload.ID, id.Index)
		return file, nil
	}
	if file.link = f.links.Of(conversation); file.link == nil {
		return located{}, journal.ErrNotKept
	}
	ids := file.link.fileIDs(m)
	if id.Index >= len(ids) {
		return located{}, journal.ErrNotKept
	}
	file.id = ids[id.Index]
	return file, nil
}

// fileIDs returns the service's id of each of a message's attachments.
func (l *Link) fileIDs(m journal.Message) []string {
	if l.traits.FileIDsAreURLs {
		return m.Locations
	}
	return originOf(m.Metadata).Files
}

func (file located) readUploaded() ([]byte, error) {
	content, err := file.uploaded()
	if err != nil {
		return nil, err
	}
	data := make([]byte, file.size)
	if _, err := io.ReadFull(content, data); err != nil {
		return nil, err
	}
	return data, nil
}

// fetch reads at most one byte past the limit.
func (f *Files) fetch(ctx context.Context, file located, limit int) ([]byte, error) {
	key := strconv.Itoa(limit) + ":" + file.identity()
	if data := f.recall(key); data != nil {
		return data, nil
	}
	content, err := file.download(ctx)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := readPast(content, limit)
	// Even one that is over the limit is kept, or each later turn would download it to learn that.
	if err == nil && (file.IsText() || file.IsPDF()) {
		f.known.Set(key, time.Now(), data)
	}
	return data, err
}

// recall returns what is known under a key, or nil. Unlike a plain Get, it keeps that longer.
func (f *Files) recall(key string) (data []byte) {
	f.known.Change(key, time.Now(), func(known *[]byte) { data = *known })
	return data
}

// readPast reads at most one byte past the limit.
func readPast(content io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(content, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("the download broke off: %w", err)
	}
	return data, nil
}

// download tries once more after a refusal that may pass. After a permanent one, the file counts as gone.
func (file located) download(ctx context.Context) (io.ReadCloser, error) {
	service, hasFiles := file.link.channel.(Downloader)
	if !hasFiles {
		return nil, journal.ErrNotKept
	}
	content, err := service.Download(ctx, file.id)
	if refusal, ok := errors.AsType[*Refusal](err); ok && !refusal.Permanent && refusal.Wait <= limits.PaceWait && backoff.Wait(ctx, refusal.Wait) {
		content, err = service.Download(ctx, file.id)
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Permanent {
		return nil, fmt.Errorf("%w: %s does not give it: %w", journal.ErrNoFile, file.link.Name(), err)
	}
	return content, err
}
