package journal

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/tracing"
)

// kindHeader names an entry's kind. Messages have none, so no text can pass for a record.
const kindHeader = "Turngate-Kind"

// retryHeader holds a message's [Retry] as JSON.
const retryHeader = "Turngate-Retry"

// requestHeader holds a message's [Request] as JSON.
const requestHeader = "Turngate-Request"

// writtenHeader holds when a chat service says that a message was written. A producer's own time is in its JSON.
const writtenHeader = "Turngate-Written"

// nameHeader holds a message's [Message.Name].
const nameHeader = "Turngate-Name"

// pauseHeader holds how long a staff reply pauses the bot.
const pauseHeader = "Turngate-Pause"

// locationsHeader holds a message's Locations as JSON.
const locationsHeader = "Turngate-Locations"

// IsRoutine reports whether a header marks a record that a worker wrote. One with no format is a producer's.
func IsRoutine(header nats.Header) bool {
	return slices.Contains(routine, header.Get(kindHeader)) && header.Get(stream.FormatHeader) != "" && !stream.IsNewer(header)
}

var routine = []string{Outcome{}.kind(), Receipt{}.kind(), Discard{}.kind(), Attempt{}.kind(), Claim{}.kind(), Transcript{}.kind(), Prepare{}.kind(), Memory{}.kind(), aliasKind, passingAliasKind, alarmKind, erasureKind, erasedIDKind, noteKind}

// Decode reads a stored entry. Its only error is ErrNewerFormat: whatever else
// cannot be read is Junk.
func Decode(key names.Key, seq uint64, header nats.Header, data []byte) (Body, error) {
	if stream.IsNewer(header) {
		return nil, stream.ErrNewerFormat
	}
	body, err := decodeBody(key, seq, header, data)
	if err != nil {
		body = Junk{Reason: err.Error()}
	}
	return body, nil
}

// EntryFrom is [Decode] with what only the log knows about a message that was published straight to NATS.
func (l Log) EntryFrom(key names.Key, stored stream.Stored) (Entry, error) {
	body, err := Decode(key, stored.Seq, stored.Header, stored.Data)
	if m, _ := body.(Message); m.Pause || !m.Written.IsZero() && !m.FromService {
		switch {
		case stored.Time.Before(l.Upgraded) && stored.Header.Get(stream.FormatHeader) == "":
			m.Pause, m.Written = false, time.Time{}
		case m.Pause && m.PauseFor <= 0:
			m.PauseFor = cmp.Or(l.StaffPause, limits.DefaultStaffPause)
		}
		body = m
	}
	return Entry{Seq: stored.Seq, At: stored.Time, Body: body}, err
}

func decodeBody(key names.Key, seq uint64, header nats.Header, data []byte) (Body, error) {
	switch kind := header.Get(kindHeader); kind {
	case "":
		return decodeMessage(key, seq, header, data)
	case Outcome{}.kind():
		return decodeRecord[Outcome](data)
	case Discard{}.kind():
		return decodeRecord[Discard](data)
	case Attempt{}.kind():
		return decodeRecord[Attempt](data)
	case Receipt{}.kind():
		return decodeRecord[Receipt](data)
	case Claim{}.kind():
		return decodeRecord[Claim](data)
	case Resend{}.kind():
		return decodeRecord[Resend](data)
	case Transcript{}.kind():
		return decodeRecord[Transcript](data)
	case Prepare{}.kind():
		return decodeRecord[Prepare](data)
	case Memory{}.kind():
		return decodeRecord[Memory](data)
	case Wake{}.kind():
		return decodeRecord[Wake](data)
	case Say{}.kind():
		return decodeSay(header, data)
	case handoverKind:
		return Say{Handover: true}, nil
	case Bounce{}.kind():
		return decodeRecord[Bounce](data)
	default:
		return ParseControl(ControlKind(kind), data)
	}
}

func decodeRecord[R Record](data []byte) (Body, error) {
	var record R
	err := json.Unmarshal(data, &record)
	return record, err
}

func decodeMessage(key names.Key, seq uint64, header nats.Header, data []byte) (Body, error) {
	m, err := parsePublished(data)
	m.Trace = tracing.FromHeader(header)
	if name := header.Get(nameHeader); validateLabel("the name", name) == nil {
		m.Name = name
	}
	if retry := header.Get(retryHeader); retry != "" && err == nil {
		err = json.Unmarshal([]byte(retry), &m.Retry)
	}
	if written := header.Get(writtenHeader); written != "" && err == nil {
		m.Written, err = time.Parse(time.RFC3339Nano, written)
		m.FromService = true
	}
	if length := header.Get(pauseHeader); length != "" && err == nil {
		m.PauseFor, err = time.ParseDuration(length)
	}
	if request := header.Get(requestHeader); request != "" && err == nil {
		err = json.Unmarshal([]byte(request), &m.Request)
	}
	if upload := header.Get(uploadHeader); upload != "" && err == nil {
		m.Upload, err = parseUpload(upload)
	}
	if locations := header.Get(locationsHeader); locations != "" && err == nil {
		err = json.Unmarshal([]byte(locations), &m.Locations)
	}
	if m.ID == "" {
		m.ID = strings.TrimPrefix(header.Get(jetstream.MsgIDHeader), dedupeID(key, ""))
		if m.ID == "" || validateID(m.ID) != nil {
			m.ID = DefaultID(seq)
		}
	}
	return m, err
}

// decodeSay checks it, since a producer may publish one.
func decodeSay(header nats.Header, data []byte) (Body, error) {
	s := Say{Trace: tracing.FromHeader(header)}
	err := parseObject(data, &s, `{"id": "s1", "role": "staff", "text": "hi"}`)
	return s, cmp.Or(err, s.Validate())
}

// dedupeID returns a message's NATS id. It has the key because NATS compares ids across the stream.
func dedupeID(key names.Key, id string) string { return string(key) + ":" + id }

// encode returns an entry's header and body. A message that every format reads alike gets none of turngate's own headers.
func encode(body Body) (nats.Header, []byte, error) {
	header := nats.Header{}
	m, isMessage := body.(Message)
	if !isMessage {
		header.Set(kindHeader, KindOf(body))
	}
	if m.Retry.Seq > 0 {
		retry, _ := json.Marshal(m.Retry) // No field can fail.
		header.Set(retryHeader, string(retry))
	}
	if written := m.ServiceTime(); !written.IsZero() {
		header.Set(writtenHeader, written.UTC().Format(time.RFC3339Nano))
	}
	if m.Name != "" {
		header.Set(nameHeader, m.Name)
	}
	if m.PauseFor > 0 {
		header.Set(pauseHeader, m.PauseFor.String())
	}
	if m.Request != (Request{}) {
		request, _ := json.Marshal(m.Request) // No field can fail.
		header.Set(requestHeader, string(request))
	}
	if m.Upload != nil {
		upload, _ := json.Marshal(m.Upload) // No field can fail.
		header.Set(uploadHeader, string(upload))
	}
	if len(m.Locations) > 0 {
		locations, _ := json.Marshal(m.Locations) // No string can fail.
		header.Set(locationsHeader, string(locations))
	}
	if len(header) > 0 || m.Pause || !m.Written.IsZero() {
		stream.Stamp(header)
	}
	header = traceOf(body).AddTo(header)
	data, err := jsontext.Marshal(body)
	return header, data, err
}

func traceOf(body Body) tracing.Context {
	switch body := body.(type) {
	case Message:
		return body.Trace
	case Say:
		return body.Trace
	default:
		return tracing.Context{}
	}
}
