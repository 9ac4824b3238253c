package channel

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/picture"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/stream"
)

// ReadImage is [Files.Read] for an image that a model is to see. For one with too many bytes or pixels, it returns a smaller copy.
func (f *Files) ReadImage(ctx context.Context, conversation string, id journal.FileID, limit int) (chat.Attachment, error) {
	file, err := f.locate(ctx, conversation, id)
	if err != nil || file.HasContent() && suitsModel(file.Data, limit) {
		return file.Attachment, err
	}
	key := "image:" + strconv.Itoa(limit) + ":" + file.identity()
	data := f.recall(key)
	if data == nil {
		data, err = f.loadImage(ctx, file, limit)
		if errors.Is(err, journal.ErrFileTooLarge) {
			f.known.Set(key, time.Now(), []byte{}) // Or each later turn would download it to learn that.
		}
		if err != nil {
			return chat.Attachment{}, err
		}
		f.known.Set(key, time.Now(), data)
	}
	if len(data) == 0 {
		return chat.Attachment{}, journal.ErrNotKept
	}
	file.Data = data
	return file.Attachment, nil
}

func suitsModel(image []byte, limit int) bool {
	return len(image) <= limit && picture.Side(image) <= limits.ImageSide
}

// identity is the same only for files with the same content.
func (file located) identity() string {
	switch {
	case file.link != nil:
		return file.link.Name() + ":" + file.id
	case file.uploaded != nil:
		return file.id
	}
	return fmt.Sprintf("%x", sha256.Sum256(file.Data))
}

// loadImage takes nothing from the budget for the first limit bytes, which the prompt has paid for.
func (f *Files) loadImage(ctx context.Context, file located, limit int) ([]byte, error) {
	content, err := file.open(ctx)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	head, err := readPast(content, limit)
	if err != nil || suitsModel(head, limit) {
		return head, err
	}
	share := stream.ShareOf(f.log.JetStream)
	room, err := share.Take(ctx, budget.Originals, limits.Upload)
	if err != nil {
		return nil, err
	}
	defer room.Release()
	original, err := readPast(io.MultiReader(bytes.NewReader(head), content), limits.Upload)
	if err != nil {
		return nil, err
	}
	if len(original) > limits.Upload {
		return nil, fmt.Errorf("%w: it is over %d bytes", journal.ErrFileTooLarge, limits.Upload)
	}
	room.Shrink(len(original))
	return shrink(ctx, share, original, limit)
}

// shrink waits until the budget has room for the pixels. Its error is [journal.ErrFileTooLarge] if another try would not help.
func shrink(ctx context.Context, share *budget.Share, original []byte, limit int) ([]byte, error) {
	const cannot = "%w, and no smaller copy can be made: %w"
	memory, err := picture.Memory(original)
	if err != nil {
		return nil, fmt.Errorf(cannot, journal.ErrFileTooLarge, err)
	}
	if memory > limits.Pixels {
		return nil, fmt.Errorf("%w: its pixels would take over %d MiB", journal.ErrFileTooLarge, limits.Pixels>>20)
	}
	room, err := share.Take(ctx, budget.Pixels, memory)
	if err != nil {
		return nil, err
	}
	defer room.Release()
	small, err := picture.Shrink(ctx, original, limit)
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf(cannot, journal.ErrFileTooLarge, err)
	}
	return small, err
}
