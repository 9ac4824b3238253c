package channel

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"slices"

	"github.com/turngate/turngate/chat"
)

// Upload posts a file's data as one field of a form, after the other fields.
func (a API) Upload(ctx context.Context, to *url.URL, fields map[string]string, field string, file chat.Attachment) (Response, error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body) // Writing to a buffer cannot fail.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		_ = form.WriteField(name, fields[name])
	}
	content, _ := form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {multipart.FileContentDisposition(field, file.Name)}, "Content-Type": {file.Type}})
	_, _ = content.Write(file.Data)
	_ = form.Close()
	return a.read(a.send(ctx, http.MethodPost, to, form.FormDataContentType(), body.Bytes()))
}

// SafeToRepeat marks the failure of a step that shows nothing in the chat, so that an unknown result does not stop a retry.
func SafeToRepeat(err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		refusal.Unsure = false
	}
	return err
}
