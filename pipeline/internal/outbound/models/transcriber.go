package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/pipeline/internal/outbound"
	"github.com/turngate/turngate/responder"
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
	var err error
	for try := range backoff.Service.Tries(ctx) {
		var body []byte
		if body, err = t.ask(ctx, audio); err == nil {
			return transcriptIn(body)
		}
		hint := &responder.RetryHint{}
		errors.As(err, &hint)
		if hint.Never || hint.Wait > transcribePatience || try == transcribeAttempts {
			break
		}
		backoff.Wait(ctx, hint.Wait)
	}
	return "", err
}

// ask makes one request, and returns the body of a success.
func (t Transcriber) ask(ctx context.Context, audio chat.Attachment) ([]byte, error) {
	format := audioFormatOf(audio)
	file := chat.Attachment{Name: "audio." + string(format), Type: format.mediaType(), Data: audio.Data}
	form, contentType := outbound.FileForm(map[string]string{"model": t.Name}, "file", file)
	header := t.bearer()
	header.Set("Content-Type", contentType)
	res, err := t.send(ctx, t.URL.JoinPath("audio", "transcriptions"), header, form, readWhole)
	if err != nil {
		return nil, err
	}
	refused := res.refusal()
	if refused == nil {
		return res.body, nil
	}
	err = refused.asError(remedy{permanent: refused.ofAgent().permanent}, t.Key)
	if refused.invalid() && !refused.says(noCredit) && !format.isCommon() {
		const advice = "send Ogg, MP3, M4A, WAV, FLAC or WebM, or use a server that converts it"
		return nil, responder.Permanent(fmt.Errorf("the audio's format is %.20s, which OpenAI's API does not take; %s: %w", format, advice, err))
	}
	return nil, err
}

func transcriptIn(data []byte) (string, error) {
	body, err := decode[transcription](data)
	if err != nil || body.Text == nil {
		return "", cmp.Or(err, errors.New(`the answer has no "text"; check TURNGATE_TRANSCRIBE_URL`))
	}
	return strings.TrimSpace(*body.Text), nil
}
