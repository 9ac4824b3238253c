package models

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/textproto"
	"strings"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/backoff"
)

const (
	transcribeAttempts = 3
	// transcribePatience is the longest wait between two attempts, since a person is waiting for the answer.
	transcribePatience = 10 * time.Second
)

// Transcriber turns speech into text with an OpenAI-compatible API.
type Transcriber struct{ Provider }

type transcription struct{ Text *string }

// Transcribe returns what is said in some audio. It tries again after an outage or a rate limit, but not for long.
func (t Transcriber) Transcribe(ctx context.Context, audio chat.Attachment) (string, error) {
	if len(audio.Data) == 0 {
		return "", errors.New(`the audio has no data; turngate does not fetch a "url"`)
	}
	header := t.bearer()
	format := audioFormatOf(audio)
	form, contentType := transcriptionForm(t.Name, format, audio.Data)
	header.Set("Content-Type", contentType)
	for attempt := 1; ; attempt++ {
		res, err := t.send(ctx, t.URL.JoinPath("audio", "transcriptions"), header, form, readWhole)
		wait := time.Duration(attempt) * 500 * time.Millisecond
		if refused := res.refusal(); err == nil && refused == nil {
			return transcriptIn(res.body)
		} else if err == nil {
			err = refused.asError(verdict{}, t.Key)
			if refused.invalid() && !refused.says(noCredit) && !format.isCommon() {
				return "", fmt.Errorf("the audio's format is %.20s, which OpenAI's API does not take; send Ogg, MP3, M4A, WAV, FLAC or WebM, or use a server that converts it: %w", format, err)
			}
			if wait = max(wait, refused.wait); refused.ofAgent().permanent {
				return "", err
			}
		}
		if attempt == transcribeAttempts || wait > transcribePatience {
			return "", err
		}
		if !backoff.Wait(ctx, wait) {
			return "", err
		}
	}
}

func transcriptIn(data []byte) (string, error) {
	body, err := decode[transcription](data)
	if err != nil || body.Text == nil {
		return "", cmp.Or(err, errors.New(`the answer has no "text"; check TURNGATE_TRANSCRIBE_URL`))
	}
	return strings.TrimSpace(*body.Text), nil
}

// transcriptionForm cannot fail, since it writes to memory.
func transcriptionForm(model string, format audioFormat, audio []byte) (body []byte, contentType string) {
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer)
	_ = form.WriteField("model", model)
	file, _ := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition("file", "audio."+string(format))},
		"Content-Type":        {format.mediaType()},
	})
	_, _ = file.Write(audio)
	_ = form.Close()
	return buffer.Bytes(), form.FormDataContentType()
}
