package lean

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"net/http"
	"strings"

	"golang.org/x/image/webp"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

// readBinary describes content without sending it, since base64 means nothing to a model.
func readBinary(doc gate.Document, r api.Range) (api.LeanDocument, error) {
	d := describe(doc)
	if d.Type = http.DetectContentType(doc.Content); strings.HasPrefix(d.Type, "text/") {
		d.Type = "application/octet-stream"
	}
	if r != (api.Range{}) {
		return d, fmt.Errorf("%w: %s is not UTF-8 text, so it has no lines; read it without a range", gate.ErrInvalid, doc.Path)
	}
	size, _ := imageSize(d.Type, doc.Content) // What cannot be read has no size.
	switch {
	case min(size.Width, size.Height) == 0:
		return unseen(d, "It is not shown, since it is neither UTF-8 text nor an image that a model can read."), nil
	case max(size.Width, size.Height) > limits.ImageSide:
		return unseen(d, fmt.Sprintf("It is not shown, since it has %d by %d pixels, and a model takes %d a side.", size.Width, size.Height, limits.ImageSide)), nil
	}
	d.IsImage = true
	return d, nil
}

// imageSize reads the header of an image in one of the formats that model APIs take.
func imageSize(mediaType string, content []byte) (image.Config, error) {
	switch r := bytes.NewReader(content); mediaType {
	case "image/png":
		return png.DecodeConfig(r)
	case "image/jpeg":
		return jpeg.DecodeConfig(r)
	case "image/gif":
		return gif.DecodeConfig(r)
	case "image/webp":
		return webp.DecodeConfig(r)
	}
	return image.Config{}, errors.ErrUnsupported
}
