package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// archive is the document stream. Its leader answers every read but quickHead.
type archive struct {
	js        jetstream.JetStream
	namespace names.Namespace
}

// head returns a document's last record, which may lack its content.
func (a archive) head(ctx context.Context, at names.Path) (record, error) {
	return a.get(ctx, at, stream.Query{LastFor: a.namespace.Document(at)})
}

// withContent returns r with the content of its latest version. It takes what it can from known, a record of the same document.
func (a archive) withContent(ctx context.Context, at names.Path, r, known record) (record, error) {
	switch {
	case !r.lacksContent():
		return r, nil
	case known.hasContentOf(r):
		return r.withContentOf(known), nil
	}
	source := r.Latest.Version
	if r.isVersion() {
		source = min(r.delta.On, r.seq-1)
	}
	found, err := a.wholeVersion(ctx, at, source, known)
	if err != nil {
		return record{}, err
	}
	fits := found.seq > 0
	if r.isVersion() {
		r, fits = r.builtOn(found)
	} else {
		r = r.withContentOf(found)
	}
	if !fits { // It has been purged or pruned, or an operator has removed it.
		r.Latest, r.content, r.layers = Entry{}, "", nil
	}
	return r, nil
}

// wholeVersion returns a document's version with its content, or the zero record if there is none.
func (a archive) wholeVersion(ctx context.Context, at names.Path, version uint64, known record) (record, error) {
	found, err := a.version(ctx, at, version)
	if err == nil {
		found, err = a.withContent(ctx, at, found, known)
	}
	if !found.isVersion() {
		return record{}, err
	}
	return found, nil
}

// quickHead is a cheaper head from any replica, so it may be out of date. On an error it returns the zero record.
func (a archive) quickHead(ctx context.Context, at names.Path) record {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout/10)
	defer cancel()
	subject := stream.APISubject(a.js, "DIRECT.GET."+a.namespace.DocumentStream()+"."+a.namespace.Document(at))
	msg, err := a.js.Conn().RequestWithContext(ctx, subject, nil)
	if err != nil {
		return record{}
	}
	seq, err := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return record{}
	}
	found, _ := decode(seq, msg.Header, msg.Data)
	return found
}

// version returns a document's version, which may lack its content, or the zero record if there is none.
func (a archive) version(ctx context.Context, at names.Path, version uint64) (record, error) {
	if version == 0 {
		return record{}, nil
	}
	found, err := a.get(ctx, at, stream.Query{Seq: version})
	if !found.isVersion() {
		return record{}, err
	}
	return found, nil
}

func (a archive) get(ctx context.Context, at names.Path, query stream.Query) (record, error) {
	stored, err := stream.AskLeader(ctx, a.js, a.namespace.DocumentStream(), query)
	if err != nil {
		return record{}, unavailable(err)
	}
	if stored.Subject != a.namespace.Document(at) {
		return record{}, nil
	}
	header, _ := nats.DecodeHeadersMsg(stored.Hdrs) // decode accepts a missing header.
	return decode(stored.Seq, header, stored.Data)
}

// append stores next on condition that after is the document's last entry, and
// returns [stream.ErrRefused] otherwise.
func (a archive) append(ctx context.Context, at names.Path, next record, after uint64, key string) (jetstream.PubAck, error) {
	msg, err := next.encode(a.namespace.Document(at))
	if err != nil {
		return jetstream.PubAck{}, err
	}
	msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(after, 10))
	if key != "" {
		msg.Header.Set(jetstream.MsgIDHeader, dedupeID(at, key))
	}
	return stream.Publish(ctx, a.js, msg)
}

func (a archive) addRefusal(ctx context.Context, at names.Path, entry Entry) error {
	msg, err := record{state: state{Latest: entry}}.encode(a.namespace.Refusals(at))
	if err == nil {
		_, err = stream.Publish(ctx, a.js, msg)
	}
	if err != nil {
		return unavailable(fmt.Errorf("nothing was written, and NATS did not record why (%w)", err))
	}
	return nil
}

// lookUp returns the version that was written under an idempotency key, or 0.
func (a archive) lookUp(ctx context.Context, at names.Path, key string) (uint64, error) {
	version, err := stream.LookUp(ctx, a.js, a.namespace.Refusals(at), dedupeID(at, key))
	return version, unavailable(err)
}

// scan visits records in order, without their contents.
func (a archive) scan(ctx context.Context, config jetstream.ConsumerConfig, visit func(path string, r record)) error {
	config.HeadersOnly = true
	err := stream.Scan(ctx, a.js, a.namespace.DocumentStream(), config, func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		r, err := decode(meta.Sequence.Stream, msg.Headers(), nil)
		if err == nil {
			visit(names.DocumentPath(msg.Subject()), r)
		}
		return err
	})
	return unavailable(err)
}

// scanBack visits a document's records from before a sequence, or 0 for all. It takes the newest first, without their contents.
func (a archive) scanBack(ctx context.Context, at names.Path, before uint64, wanted int, visit func(record) error) error {
	name, within := a.namespace.DocumentStream(), stream.Range{First: math.MaxUint64}
	for _, subject := range a.trail(at) {
		first, firstErr := stream.AskLeader(ctx, a.js, name, stream.Query{NextFor: subject})
		last, lastErr := stream.AskLeader(ctx, a.js, name, stream.Query{LastFor: subject})
		if err := cmp.Or(firstErr, lastErr); err != nil {
			return unavailable(err)
		}
		if first.Seq > 0 {
			within = stream.Range{First: min(within.First, first.Seq), Last: max(within.Last, last.Seq)}
		}
	}
	config := jetstream.ConsumerConfig{FilterSubjects: a.trail(at), HeadersOnly: true}
	return unavailable(stream.ScanBack(ctx, a.js, name, config, within.Before(before), wanted, func(msg jetstream.Msg, meta *jetstream.MsgMetadata) error {
		r, err := decode(meta.Sequence.Stream, msg.Headers(), nil)
		if err != nil {
			return err
		}
		return visit(r)
	}))
}

// trail returns the subjects of versions and refusals.
func (a archive) trail(at names.Path) []string {
	return []string{a.namespace.Document(at), a.namespace.Refusals(at)}
}

// dedupeID hashes an idempotency key, which may be any text.
func dedupeID(at names.Path, key string) string { return digest(string(at), key) }

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
