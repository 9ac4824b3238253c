package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// archive is the document stream. Its leader answers every read but quickHead.
type archive struct {
	js        jetstream.JetStream
	namespace names.Namespace
	share     *budget.Share
}

// head returns a document's last record, which may lack its content.
func (a archive) head(ctx context.Context, at names.Path) (record, error) {
	return a.get(ctx, at, stream.Query{LastFor: a.namespace.Document(at)})
}

// withContent returns r with the content of its latest version. It takes what it can from known, a record of the same document.
func (a archive) withContent(ctx context.Context, at names.Path, r, known record) (record, error) {
	if err := a.holdFor(ctx, r); err != nil {
		return record{}, err
	}
	switch {
	case !r.lacksContent():
		return r, nil
	case known.hasContentOf(r):
		return r.withContentOf(known), nil
	case r.pieces != nil:
		whole, err := a.withBody(ctx, at, r)
		if err != nil || whole.seq == 0 {
			return r.gone(), err
		}
		return a.withContent(ctx, at, whole, known)
	}
	source, isChange := r.Latest.Version, r.isVersion() && r.delta != nil
	if isChange {
		source = min(r.delta.On, r.seq-1)
	}
	found, err := a.wholeVersion(ctx, at, source, known)
	if err != nil {
		return record{}, err
	}
	fits := found.seq > 0
	if isChange {
		r, fits = r.builtOn(found)
	} else {
		r = r.withContentOf(found)
	}
	if !fits {
		return r.gone(), nil
	}
	return r, nil
}

// gone returns r without its latest version, whose content has been purged or pruned, or removed by an operator.
func (r record) gone() record {
	r.Latest = Entry{}
	return r.withoutContent()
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
	msg, err := stream.AskAny(ctx, a.js, "DIRECT.GET."+a.namespace.DocumentStream()+"."+a.namespace.Document(at), nil)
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

// get returns the zero record for an entry that is not the document's. With names.AllPaths, any will do.
func (a archive) get(ctx context.Context, at names.Path, query stream.Query) (record, error) {
	stored, err := stream.AskLeader(ctx, a.js, a.namespace.DocumentStream(), query)
	if err != nil {
		return record{}, unavailable(err)
	}
	if stored.Seq == 0 || at != names.AllPaths && stored.Subject != a.namespace.Document(at) {
		return record{}, nil
	}
	return decode(stored.Seq, stored.Header, stored.Data)
}

// append stores all of the additions, or none. It returns [stream.ErrRefused] if one's condition does not hold.
func (a archive) append(ctx context.Context, additions []addition, id string) (swapped, error) {
	msgs := make([]*nats.Msg, len(additions))
	for i, addition := range additions {
		msg, err := a.message(addition)
		if err != nil {
			return swapped{}, unavailable(err)
		}
		msgs[i] = msg
	}
	if id != "" {
		msgs[len(msgs)-1].Header.Set(jetstream.MsgIDHeader, id)
	}
	msgs = a.inPieces(additions, msgs)
	ack, err := a.publish(ctx, msgs)
	switch {
	case err == nil:
		return swapped{last: ack.Sequence, duplicate: ack.Duplicate}, nil
	case !errors.Is(err, stream.ErrRefused):
		return swapped{}, mayHaveLanded(err)
	case len(msgs) > 1: // NATS refuses an atomic batch whose id it knows, and does not say where that is stored.
		if landed, err := a.lookUp(ctx, additions[0].at, id); landed.duplicate || err != nil {
			return landed, err
		}
	}
	return swapped{}, err
}

// message encodes an addition with its condition. A guard is an empty entry among its path's refusals.
func (a archive) message(add addition) (*nats.Msg, error) {
	document := a.namespace.Document(add.at)
	msg, err := add.next.encode(document)
	if add.at == sourceLists { // It has no condition, so commits do not contend for it.
		msg.Data = []byte(add.next.body)
		return msg, err
	}
	msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(add.after, 10))
	if add.guard {
		msg.Subject = a.namespace.Refusals(add.at)
		msg.Header.Set(jetstream.ExpectedLastSubjSeqSubjHeader, document)
	}
	return msg, err
}

// publish sends several messages as an atomic batch. A single one needs none, which is much cheaper.
func (a archive) publish(ctx context.Context, msgs []*nats.Msg) (jetstream.PubAck, error) {
	if len(msgs) == 1 {
		return stream.Publish(ctx, a.js, msgs[0])
	}
	ctx, cancel := context.WithTimeout(ctx, stream.BatchTime(msgs))
	defer cancel()
	ack, err := stream.PublishBatch(ctx, a.js, msgs)
	if err != nil {
		return jetstream.PubAck{}, err
	}
	return *ack, nil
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

// lookUp returns the swap that has used a message id, as a duplicate, or the zero one. Any document's path will do.
func (a archive) lookUp(ctx context.Context, at names.Path, id string) (swapped, error) {
	if id == "" {
		return swapped{}, nil
	}
	last, err := stream.LookUp(ctx, a.js, a.namespace.Refusals(at), id)
	return swapped{last: last, duplicate: last > 0}, unavailable(err)
}

// scan visits records in order, without their contents.
func (a archive) scan(ctx context.Context, config jetstream.ConsumerConfig, visit func(path string, r record)) error {
	config.HeadersOnly = true
	err := stream.Scan(ctx, a.js, a.namespace.DocumentStream(), config, func(stored stream.Stored) error {
		r, err := decode(stored.Seq, stored.Header, nil)
		if err == nil {
			visit(names.DocumentPath(stored.Subject), r)
		}
		return err
	})
	return unavailable(err)
}

// scanBack visits the records on some subjects from before a sequence, or 0 for all. It takes the newest first, without their contents.
func (a archive) scanBack(ctx context.Context, subjects []string, before uint64, wanted int, visit func(path string, r record) error) error {
	name, within := a.namespace.DocumentStream(), stream.Range{First: math.MaxUint64}
	for _, subject := range subjects {
		first, firstErr := stream.AskLeader(ctx, a.js, name, stream.Query{NextFor: subject})
		last, lastErr := stream.AskLeader(ctx, a.js, name, stream.Query{LastFor: subject})
		if err := cmp.Or(firstErr, lastErr); err != nil {
			return unavailable(err)
		}
		if first.Seq > 0 {
			within = stream.Range{First: min(within.First, first.Seq), Last: max(within.Last, last.Seq)}
		}
	}
	return a.scanRange(ctx, subjects, within.Before(before), wanted, visit)
}

// scanRange is scanBack for a range of sequences.
func (a archive) scanRange(ctx context.Context, subjects []string, within stream.Range, wanted int, visit func(path string, r record) error) error {
	config := jetstream.ConsumerConfig{FilterSubjects: subjects, HeadersOnly: true}
	return unavailable(stream.ScanBack(ctx, a.js, a.namespace.DocumentStream(), config, within, wanted, func(stored stream.Stored) error {
		r, err := decode(stored.Seq, stored.Header, nil)
		if err != nil {
			return err
		}
		return visit(names.DocumentPath(stored.Subject), r)
	}))
}

// trail returns the subjects of versions and refusals.
func (a archive) trail(at names.Path) []string {
	return []string{a.namespace.Document(at), a.namespace.Refusals(at)}
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
