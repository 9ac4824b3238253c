// Package stream is a JetStream client for any of turngate's streams. It has
// what the jetstream package lacks, and it translates NATS's error codes once.
//
// A write that is refused or times out may have landed all the same, so read
// back. Only [AskLeader] is sure to see every write that was acknowledged.
package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
)

// ErrRefused means that the entry named as the last one is not, or that
// another write was in flight.
var ErrRefused = errors.New("the log has moved on")

// ErrNoRoom means that a limit on storage, or a full disk, keeps a write out.
var ErrNoRoom = errors.New("no room")

// These are NATS's codes for that: the account's limit, the server's, a stream's on one entry, and a write that its store refuses.
var codesOfNoRoom = []jetstream.ErrorCode{10002, 10023, 10054, 10077}

// codeDuplicateInFlight means that a cluster is still storing a message with the same id.
const codeDuplicateInFlight jetstream.ErrorCode = 10158

// codeRollupRefused is how a stream refuses a probe that has passed its other checks.
const codeRollupRefused jetstream.ErrorCode = 10111

// Publish stores msg on whichever stream has its subject. A condition that fails is [ErrRefused].
func Publish(ctx context.Context, js jetstream.JetStream, msg *nats.Msg) (jetstream.PubAck, error) {
	if grouped, is := js.(*Grouped); is && grouped.Requester != nil && !grouped.batches(msg) {
		ack, err := grouped.Requester.publish(ctx, msg)
		if !errors.Is(err, nats.ErrNoResponders) && ErrorCode(err) != codeDuplicateInFlight {
			return ack, Translate(err)
		}
	}
	return publishPatiently(ctx, js, msg)
}

// publishPatiently also waits for a stream that is changing its leader, or is still storing the same id.
func publishPatiently(ctx context.Context, js jetstream.JetStream, msg *nats.Msg) (jetstream.PubAck, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	var err error
	for range backoff.Conflict.Tries(ctx) {
		var ack *jetstream.PubAck
		if ack, err = js.PublishMsg(ctx, msg); err == nil {
			return *ack, nil
		}
		if ErrorCode(err) != codeDuplicateInFlight {
			break
		}
	}
	return jetstream.PubAck{}, Translate(err)
}

// bounded gives ctx the deadline of one operation, unless it has an earlier one.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, has := ctx.Deadline(); has && time.Until(deadline) <= limits.NATSTimeout {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, limits.NATSTimeout)
}

// Translate puts an error from NATS into the words of this package.
func Translate(err error) error {
	switch code := ErrorCode(err); {
	case code == jetstream.JSErrCodeStreamWrongLastSequence, code == jetstream.JSErrCodeStreamWrongLastSequenceConstant:
		return fmt.Errorf("%w: %w", ErrRefused, err)
	case slices.Contains(codesOfNoRoom, code):
		return fmt.Errorf("%w: %w", ErrNoRoom, err)
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		// With no buffer for reconnects, this is how the client says that it is offline.
		return nats.ErrDisconnected
	}
	return err
}

// ErrorCode is the code with which JetStream refused something, or 0.
func ErrorCode(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}

// LookUp returns where a message id was stored, or 0.
//
// NATS has no read for message ids, so this is a probe.
func LookUp(ctx context.Context, js jetstream.JetStream, subject, id string) (uint64, error) {
	ack, err := Publish(ctx, js, probeOf(subject, nats.Header{jetstream.MsgIDHeader: {id}}))
	switch {
	case ack.Duplicate:
		return ack.Sequence, nil
	case ErrorCode(err) == codeRollupRefused:
		return 0, nil
	}
	return 0, errors.Join(errors.New("NATS did not say whether it knows the id"), err)
}

// probeOf returns a publish that cannot be stored, because it asks for a rollup of no known kind.
// Before it refuses that, one node checks the header's condition and its id, and a cluster at least the id.
func probeOf(subject string, header nats.Header) *nats.Msg {
	probe := &nats.Msg{Subject: subject, Header: maps.Clone(header)}
	probe.Header.Set(jetstream.MsgRollup, "probe")
	return probe
}

// Query names one entry of a stream.
type Query struct {
	Seq     uint64    `json:"seq,omitempty"`
	LastFor string    `json:"last_by_subj,omitempty"`
	NextFor string    `json:"next_by_subj,omitempty"` // from Seq on
	Since   time.Time `json:"start_time,omitzero"`
}

// Stored is an entry of any stream.
type Stored struct {
	Subject string
	Seq     uint64
	Time    time.Time
	Header  nats.Header
	Data    []byte
}

// Info returns what a stream's leader says about it.
func Info(ctx context.Context, js jetstream.JetStream, name string) (jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	handle, err := js.Stream(ctx, name)
	if err != nil {
		return jetstream.StreamInfo{}, Translate(err)
	}
	return *handle.CachedInfo(), nil
}

// State returns a stream's counts and sequences.
func State(ctx context.Context, js jetstream.JetStream, name string) (jetstream.StreamState, error) {
	info, err := Info(ctx, js, name)
	return info.State, err
}

// BytesCut returns how much NATS has cut from a stream's files since it started, because it found them damaged.
func BytesCut(ctx context.Context, js jetstream.JetStream, stream string) (uint64, error) {
	answer, err := ask(ctx, js, "STREAM.INFO."+stream, []byte(`{"deleted_details":true}`))
	return answer.State.Lost.Bytes, err
}

// MostSubjects is how many subjects NATS names in one answer.
const MostSubjects = 100_000

// Subjects counts the entries on each subject that matches a filter, for up to [MostSubjects].
func Subjects(ctx context.Context, js jetstream.JetStream, stream, filter string) (map[string]uint64, error) {
	answer, err := ask(ctx, js, "STREAM.INFO."+stream, fmt.Appendf(nil, `{"subjects_filter":%q}`, filter))
	return answer.State.Subjects, err
}

// CountSubjects returns how many of a stream's subjects match a filter. The offset keeps NATS from listing them.
func CountSubjects(ctx context.Context, js jetstream.JetStream, stream, filter string) (uint64, error) {
	answer, err := ask(ctx, js, "STREAM.INFO."+stream, fmt.Appendf(nil, `{"subjects_filter":%q,"offset":%d}`, filter, math.MaxInt32))
	return answer.Total, err
}

// Call makes a call of the API, such as "STREAM.PURGE.ORDERS". Unlike the jetstream
// package it needs no stream's info first, and returns a refusal as the [jetstream.APIError] that it is.
func Call(ctx context.Context, js jetstream.JetStream, call, question string) error {
	_, err := ask(ctx, js, call, []byte(question))
	return err
}

// apiAnswer has the fields that this package reads, of any call.
type apiAnswer struct {
	Error   *jetstream.APIError
	Message struct {
		Stored
		Hdrs []byte
	}
	Total uint64
	State struct {
		Subjects map[string]uint64
		Lost     struct{ Bytes uint64 }
	}
}

func ask(ctx context.Context, js jetstream.JetStream, call string, question []byte) (apiAnswer, error) {
	msg, err := request(ctx, js, call, question)
	if err != nil {
		return apiAnswer{}, err
	}
	return decodeAnswer(msg.Data)
}

func request(ctx context.Context, js jetstream.JetStream, call string, question []byte) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	msg, err := js.Conn().RequestWithContext(ctx, APISubject(js, call), question)
	if err != nil {
		return nil, fmt.Errorf("NATS did not answer (%w)", Translate(err))
	}
	return msg, nil
}

func decodeAnswer(data []byte) (answer apiAnswer, _ error) {
	if err := json.Unmarshal(data, &answer); err != nil {
		return apiAnswer{}, fmt.Errorf("NATS's answer cannot be read (%w)", err)
	}
	if answer.Error != nil && answer.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
		return apiAnswer{}, answer.Error
	}
	return answer, nil
}

// APISubject is the subject of a call to JetStream, such as "DIRECT.GET.ORDERS",
// in the domain or under the prefix that js was made with.
func APISubject(js jetstream.JetStream, call string) string {
	switch options := js.Options(); {
	case options.Domain != "":
		return "$JS." + options.Domain + ".API." + call
	case options.APIPrefix != "":
		return strings.TrimSuffix(options.APIPrefix, ".") + "." + call
	}
	return jetstream.DefaultAPIPrefix + call
}
