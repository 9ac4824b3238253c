package models

import (
	"bytes"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/responder"
)

// HTTPAgent is the user's own agent, behind a URL. It learns that a draft is
// not wanted when the connection closes.
type HTTPAgent struct {
	Provider
	ParseCommit CommitParser
}

// Answer implements [responder.Model].
func (a HTTPAgent) Answer(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
	preview := &screen{to: turn}
	res, err := post(ctx, a.Provider, a.URL, a.bearer(), agentRequestOf(turn), func(header http.Header, body io.Reader) ([]byte, error) {
		if mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type")); mediaType == "application/x-ndjson" {
			return readDeltas(ctx, body, preview)
		}
		return readWhole(header, body)
	})
	// A server may close a stream that way after a crash. If it does so again, the agent is written that way.
	if errors.Is(err, errOnlyDeltas) && turn.Attempt > 1 {
		err = responder.Permanent(err)
	}
	if err != nil {
		return responder.Answer{}, err
	}
	if res.status/100 != 2 {
		refused := refusalOf(res.status, res.header, res.body)
		return responder.Answer{}, refused.asError(refused.ofAgent(), a.Key)
	}
	answer, err := agentAnswer(res.body, a.ParseCommit)
	preview.finish(answer.Text)
	return answer, err
}

// errOnlyDeltas is for a stream that the agent has closed in good order. One whose connection breaks is a read error.
var errOnlyDeltas = errors.New(`the agent's stream ended without the whole answer; end it with a line like {"text": "Hello"}`)

// readDeltas previews the lines that are deltas, and returns the last, which is the whole answer.
func readDeltas(ctx context.Context, body io.Reader, preview *screen) (last []byte, _ error) {
	lines := linesOf(paced(ctx, body, preview, func() bool { return last != nil }))
	pieces := &jsontext.Series{Path: agentWords}
	for lines.Scan() {
		line := bytes.TrimSpace(withoutBOM(lines.Bytes()))
		if words, isDelta := deltaIn(pieces, line); isDelta {
			if err := preview.add(words); err != nil {
				return nil, err
			}
			last = nil
		} else if len(line) > 0 {
			last = bytes.Clone(line)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, readError(err)
	}
	if last == nil {
		return nil, errOnlyDeltas
	}
	return last, streamError(last)
}
