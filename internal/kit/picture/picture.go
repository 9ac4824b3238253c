// Package picture makes a large image small enough for a model.
//
// The same image always gives the same bytes, so a prompt that shows it again stays in the model's cache.
package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // registers its decoder
	"image/jpeg"
	_ "image/png" // registers its decoder
	"io"

	_ "golang.org/x/image/webp" // registers its decoder
)

const (
	// copySide is the most pixels a side of a copy. Model APIs scale a larger image down, or refuse it among many others.
	copySide = 2000
	// longestSide is the most pixels a side of an original, as in a JPEG. It bounds the memory of one row.
	longestSide = 1<<16 - 1
	quality     = 85
)

// Side returns the pixels of an image's longer side, or 0 if its header cannot be read.
func Side(data []byte) int {
	size, _, _ := image.DecodeConfig(bytes.NewReader(data))
	return max(size.Width, size.Height)
}

// Memory returns about how many bytes [Shrink] needs for an image. It reads only the header.
func Memory(data []byte) (int, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return 0, err
	}
	if min(size.Width, size.Height) < 1 || max(size.Width, size.Height) > longestSide {
		return 0, fmt.Errorf("it has %d by %d pixels", size.Width, size.Height)
	}
	var perPixel float64
	switch format {
	case "jpeg":
		perPixel = jpegBytesPerPixel(data)
	case "png":
		perPixel = pngBytesPerPixel(data)
	case "gif":
		perPixel = 2
	case "webp":
		perPixel = 8
	default: // The program has registered a format of its own.
		return 0, image.ErrFormat
	}
	const forCopies = 2 * 4 * copySide * copySide
	return forCopies + int(min(perPixel*float64(size.Width)*float64(size.Height), 1<<30)), nil
}

// Shrink returns an upright JPEG of at most limit bytes. What was transparent is white, and
// an animation keeps its first frame. Ask [Memory] first, since a small file can have billions of pixels.
func Shrink(ctx context.Context, data []byte, limit int) ([]byte, error) {
	source, _, err := image.Decode(interruptible{ctx.Err, bytes.NewReader(data)})
	if err != nil {
		return nil, err
	}
	turn := orientationOf(data)
	for side := copySide; side > 0; side = side * 3 / 4 {
		var encoded bytes.Buffer
		if err := jpeg.Encode(&encoded, scale(source, side, turn), &jpeg.Options{Quality: quality}); err != nil {
			return nil, err
		}
		if encoded.Len() <= limit {
			return bytes.Clone(encoded.Bytes()), nil // The buffer may have twice the room.
		}
	}
	return nil, errors.New("no copy of it is small enough")
}

// interruptible stops a decoder, which a crafted image could keep busy for minutes.
type interruptible struct {
	cause func() error
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.cause(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
