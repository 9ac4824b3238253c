package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	pageEntries = 256
	pageBytes   = 256 << 10

	// Headers that the server adds to a direct get. It uses others for statuses.
	numPendingHeader  = "Nats-Num-Pending"
	statusHeader      = "Status"
	descriptionHeader = "Description"
	statusEndOfPage   = "204"
	statusNotFound    = "404"
)

// ErrNotFound means that the replica that answered has no such entry.
var ErrNotFound = errors.New("no such entry")

// Reader reads the logs of one namespace with batched direct gets, which the
// jetstream package does not offer. All reads share one subscription, since
// one for each read would double the cost of a turn.
type Reader struct {
	conn    *nats.Conn
	share   *budget.Share
	log     Log
	subject string
	inbox   string
	sub     *nats.Subscription

	mu      sync.Mutex
	serial  uint64
	waiting map[string]*response
}

// response collects the entries that answer one request, and the status that ends them.
type response struct {
	entries []*nats.Msg
	status  nats.Header
	done    chan struct{}
}

// NewReader returns a reader, which the caller must close.
func (l Log) NewReader() (*Reader, error) {
	conn := l.JetStream.Conn()
	r := &Reader{conn: conn, share: stream.ShareOf(l.JetStream), log: l, inbox: conn.NewInbox() + ".", waiting: map[string]*response{}}
	r.subject = stream.APISubject(l.JetStream, "DIRECT.GET."+l.Namespace.ChatStream())
	var err error
	r.sub, err = conn.Subscribe(r.inbox+"*", r.collect)
	return r, err
}

// Close ends the subscription.
func (r *Reader) Close() { _ = r.sub.Unsubscribe() } // It fails only if the connection has gone first.

// Page is a run of a conversation's entries, with none left out.
type Page struct {
	Entries []Entry
	More    bool
}

// Read returns a page of a conversation's entries, starting at the sequence from. The page goes past
// that entry however large it is, because callers begin with one that they have, to see that it is still there.
func (r *Reader) Read(ctx context.Context, key names.Key, from uint64) (Page, error) {
	page, err := r.readFrom(ctx, key, from)
	if !page.More || len(page.Entries) != 1 || page.Entries[0].Seq != from {
		return page, err
	}
	rest, err := r.readFrom(ctx, key, from+1)
	return Page{Entries: append(page.Entries, rest.Entries...), More: rest.More}, err
}

func (r *Reader) readFrom(ctx context.Context, key names.Key, from uint64) (Page, error) {
	// A subject has nothing that JSON would escape.
	return r.read(ctx, key, fmt.Appendf(nil, `{"seq":%d,"next_by_subj":"%s","batch":%d,"max_bytes":%d}`, from, r.log.Namespace.Chat(key), pageEntries, pageBytes))
}

// lastThrough returns a page with a conversation's last entry up to seq, if it has one.
func (r *Reader) lastThrough(ctx context.Context, key names.Key, seq uint64) (Page, error) {
	return r.read(ctx, key, fmt.Appendf(nil, `{"multi_last":["%s"],"up_to_seq":%d}`, r.log.Namespace.Chat(key), seq))
}

func (r *Reader) read(ctx context.Context, key names.Key, query []byte) (Page, error) {
	ctx, ticket, err := r.share.Read(ctx)
	if err != nil {
		return Page{}, err
	}
	defer ticket.Release()
	res, err := r.request(ctx, query)
	if err != nil {
		return Page{}, stream.Translate(err)
	}
	switch status := res.status.Get(statusHeader); status {
	case statusNotFound:
		return Page{}, nil
	case statusEndOfPage:
		return res.page(r.log, key)
	default:
		return Page{}, fmt.Errorf("read %s: status %s %s", r.log.Namespace.Chat(key), status, res.status.Get(descriptionHeader))
	}
}

// Get returns the entry at seq, if it belongs to the conversation.
func (r *Reader) Get(ctx context.Context, key names.Key, seq uint64) (Entry, error) {
	ctx, ticket, err := r.share.Read(ctx)
	if err != nil {
		return Entry{}, err
	}
	defer ticket.Release()
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	msg, err := r.conn.RequestWithContext(ctx, r.subject, fmt.Appendf(nil, `{"seq":%d}`, seq))
	if err != nil {
		return Entry{}, stream.Translate(err)
	}
	if serverHeader(msg.Header, jetstream.SubjectHeader) != r.log.Namespace.Chat(key) {
		return Entry{}, ErrNotFound
	}
	return r.log.decodeDirect(key, msg)
}

func (r *Reader) request(ctx context.Context, query []byte) (*response, error) {
	inbox, res := r.expect()
	defer r.forget(inbox)
	if err := r.conn.PublishRequest(r.subject, inbox, query); err != nil {
		return nil, err
	}
	select {
	case <-res.done:
		return res, nil
	case <-time.After(limits.NATSTimeout):
		return nil, nats.ErrTimeout
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *Reader) expect() (inbox string, res *response) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.serial++
	inbox = r.inbox + strconv.FormatUint(r.serial, 36)
	res = &response{done: make(chan struct{})}
	r.waiting[inbox] = res
	return inbox, res
}

func (r *Reader) forget(inbox string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.waiting, inbox)
}

func (r *Reader) collect(msg *nats.Msg) {
	r.mu.Lock()
	defer r.mu.Unlock()
	res := r.waiting[msg.Subject]
	switch {
	case res == nil:
	case serverHeader(msg.Header, jetstream.SequenceHeader) != "":
		res.entries = append(res.entries, msg)
	default:
		res.status = msg.Header
		delete(r.waiting, msg.Subject)
		close(res.done)
	}
}

// page decodes the answers. It checks for gaps, since core NATS may drop one.
func (res *response) page(log Log, key names.Key) (Page, error) {
	page := Page{Entries: make([]Entry, 0, len(res.entries)), More: res.status.Get(numPendingHeader) != "0"}
	previous := "0"
	for _, msg := range res.entries {
		if serverHeader(msg.Header, jetstream.LastSequenceHeader) != previous {
			return Page{}, stream.ErrGap
		}
		entry, err := log.decodeDirect(key, msg)
		if err != nil {
			return Page{}, err
		}
		page.Entries = append(page.Entries, entry)
		previous = serverHeader(msg.Header, jetstream.SequenceHeader)
	}
	if res.status.Get(jetstream.LastSequenceHeader) != previous {
		return Page{}, stream.ErrGap
	}
	return page, nil
}

func (l Log) decodeDirect(key names.Key, msg *nats.Msg) (Entry, error) {
	seq, seqErr := strconv.ParseUint(serverHeader(msg.Header, jetstream.SequenceHeader), 10, 64)
	at, atErr := time.Parse(time.RFC3339Nano, serverHeader(msg.Header, jetstream.TimeStampHeaer))
	entry, err := l.EntryFrom(key, stream.Stored{Seq: seq, Time: at, Header: msg.Header, Data: msg.Data})
	return entry, errors.Join(seqErr, atErr, err)
}

// serverHeader returns the value that the server added, after any that a producer stored.
func serverHeader(header nats.Header, name string) string {
	if values := header.Values(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}
