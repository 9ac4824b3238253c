package stream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
)

const (
	batchIDHeader       = "Nats-Batch-Id"
	batchSequenceHeader = "Nats-Batch-Sequence"
	batchCommitHeader   = "Nats-Batch-Commit"

	// sharedSync begins the id of a batch whose entries have nothing in common but their sync.
	sharedSync = "sync-"

	// stagedTime is how long NATS keeps a batch that gets no further entry, by default.
	stagedTime = 10 * time.Second

	// MostInBatch is how many entries NATS takes in one batch by default.
	MostInBatch = 1000
)

// Refusals of a batch that the jetstream package has no name for.
const (
	codeBatchesOff      jetstream.ErrorCode = 10174
	codeBatchIncomplete jetstream.ErrorCode = 10176
	codeBatchDuplicate  jetstream.ErrorCode = 10201
	codeTooManyBatches  jetstream.ErrorCode = 10210
)

// PublishBatch stores entries of one stream together or not at all. It returns the
// acknowledgement of the last, and the others have the sequences just before it.
// The error is [ErrRefused] if a condition fails, a message id is known, or NATS has too many batches under way.
func PublishBatch(ctx context.Context, js jetstream.JetStream, msgs []*nats.Msg) (*jetstream.PubAck, error) {
	return publishBatch(ctx, js, newBatchID(), msgs)
}

func newBatchID() string { return rand.Text()[:12] }

func publishBatch(ctx context.Context, js jetstream.JetStream, id string, msgs []*nats.Msg) (*jetstream.PubAck, error) {
	inBatch := func(i int) *nats.Msg {
		msg := &nats.Msg{Subject: msgs[i].Subject, Data: msgs[i].Data, Header: nats.Header{batchIDHeader: {id}, batchSequenceHeader: {strconv.Itoa(i + 1)}}}
		maps.Copy(msg.Header, msgs[i].Header)
		return msg
	}
	unconfirmed := 0
	for i := range len(msgs) - 1 {
		var err error
		if unconfirmed += len(msgs[i].Data); unconfirmed < limits.NATSPayload {
			err = js.Conn().PublishMsg(inBatch(i))
		} else {
			err = stage(ctx, js, inBatch(i))
			unconfirmed = 0
		}
		if err != nil {
			// A gap in its numbers makes NATS drop the batch now, and not some seconds later.
			_ = js.Conn().PublishMsg(&nats.Msg{Subject: msgs[i].Subject, Header: nats.Header{batchIDHeader: {id}, batchSequenceHeader: {strconv.Itoa(i + 3)}}})
			return nil, translateBatch(err)
		}
	}
	last := inBatch(len(msgs) - 1)
	last.Header.Set(batchCommitHeader, "1")
	ack, err := js.PublishMsg(ctx, last)
	return ack, translateBatch(err)
}

// stage sends an entry of a batch, and waits until the stream has all so far. That keeps a large batch from filling the connection, which chat shares.
func stage(ctx context.Context, js jetstream.JetStream, msg *nats.Msg) error {
	ctx, cancel := context.WithTimeout(ctx, stagedTime)
	defer cancel()
	answer, err := js.Conn().RequestMsgWithContext(ctx, msg)
	if err != nil || len(answer.Data) == 0 {
		return err
	}
	var refusal apiAnswer
	if json.Unmarshal(answer.Data, &refusal) != nil || refusal.Error == nil {
		return jetstream.ErrInvalidJSAck
	}
	return refusal.Error
}

func translateBatch(err error) error {
	switch ErrorCode(err) {
	case codeBatchIncomplete, codeBatchDuplicate, codeTooManyBatches:
		return fmt.Errorf("%w: %w", ErrRefused, err)
	case codeBatchesOff:
		return errors.Join(err, errors.New("start a worker, which turns it on"))
	}
	return Translate(err)
}

// BatchTime is how long a batch may take to store, which grows with its size.
func BatchTime(msgs []*nats.Msg) time.Duration {
	size := 0
	for _, msg := range msgs {
		size += len(msg.Data)
	}
	return 2*limits.NATSTimeout + limits.TransferTime(size)
}

// Unfinished returns an entry's place in its batch, from 1, if more of that batch follows it, and otherwise 0.
// An entry that only shared a sync is whole by itself.
func Unfinished(header nats.Header) uint64 {
	if header.Get(batchCommitHeader) != "" || strings.HasPrefix(header.Get(batchIDHeader), sharedSync) {
		return 0
	}
	place, _ := strconv.ParseUint(header.Get(batchSequenceHeader), 10, 64)
	return place
}

// Moment returns a stream's last sequence, from before any batch that is only partly stored.
func Moment(ctx context.Context, js jetstream.JetStream, name string) (uint64, error) {
	state, err := State(ctx, js, name)
	if err != nil || state.LastSeq == 0 {
		return 0, err
	}
	last, err := AskLeader(ctx, js, name, Query{Seq: state.LastSeq})
	return state.LastSeq - Unfinished(last.Header), err
}
