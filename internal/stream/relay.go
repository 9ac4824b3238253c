package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
)

// relayPrefix begins the subject on which an embedded server's process takes a write from a worker that has joined it.
// The rest is <stream>.<milliseconds to gather>.<the write's own subject>. The answer has the form of NATS's own.
//
// A batch costs much the same at any size, so one batcher for all workers is far cheaper than one for each.
const relayPrefix = "$TURNGATE.write."

// relay has the batcher of the server's process store msg.
func relay(ctx context.Context, conn *nats.Conn, l lane, msg *nats.Msg) (*jetstream.PubAck, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	subject := relayPrefix + l.stream + "." + strconv.FormatInt(l.gather.Milliseconds(), 10) + "." + msg.Subject
	answer, err := conn.RequestMsgWithContext(ctx, &nats.Msg{Subject: subject, Header: msg.Header, Data: msg.Data})
	if err != nil {
		return nil, err
	}
	return decodeAck(answer.Data)
}

// Serve takes the writes of the workers that have joined this process's server, until the connection closes.
func (b *Batcher) Serve() error {
	_, err := b.JetStream.Conn().Subscribe(relayPrefix+"*.*.>", b.take)
	return err
}

// take queues a relayed write, and waits for nothing.
func (b *Batcher) take(request *nats.Msg) {
	ctx, cancel := context.WithTimeout(context.Background(), limits.NATSTimeout)
	l, msg, err := parseRelayed(request)
	write := &queued{ctx: ctx, msg: msg, finish: func(result published) {
		cancel()
		_ = request.Respond(encodeAck(result)) // A worker that hears nothing reads back.
	}}
	if err != nil {
		write.finish(published{err: err})
		return
	}
	g := b.groupOf(l)
	if isAlone := g.join(write); isAlone {
		go g.sendRounds([]*queued{write})
	}
}

func parseRelayed(request *nats.Msg) (lane, *nats.Msg, error) {
	stream, rest, _ := strings.Cut(strings.TrimPrefix(request.Subject, relayPrefix), ".")
	digits, subject, _ := strings.Cut(rest, ".")
	milliseconds, err := strconv.ParseUint(digits, 10, 8)
	if err != nil {
		return lane{}, nil, fmt.Errorf("the time to gather must be 0 to 255 ms, and is %q", digits)
	}
	l := lane{stream: stream, gather: time.Duration(milliseconds) * time.Millisecond}
	return l, &nats.Msg{Subject: subject, Header: request.Header, Data: request.Data}, nil
}

// encodeAck returns what [decodeAck] reads. An error that is not NATS's refusal has no code, so the write may have landed.
func encodeAck(result published) []byte {
	var answer any = result.ack
	if result.err != nil {
		refusal, refused := errors.AsType[*jetstream.APIError](result.err)
		if !refused {
			refusal = &jetstream.APIError{Code: http.StatusServiceUnavailable, Description: result.err.Error()}
		}
		answer = map[string]*jetstream.APIError{"error": refusal}
	}
	data, _ := json.Marshal(answer) // No field can fail.
	return data
}
