package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	pageEntries = 256
	pageBytes   = 256 << 10
	walkStalls  = 30 // about two seconds

	// Headers that the server adds to a direct get. It uses others for statuses.
	numPendingHeader  = "Nats-Num-Pending"
	statusHeader      = "Status"
	descriptionHeader = "Description"
	statusEndOfPage   = "204"
	statusNotFound    = "404"
)

var replicaBackoff = backoff.Curve{First: 2 * time.Millisecond, Longest: 100 * time.Millisecond}

// ErrNotFound means that the replica that answered has no such entry.
var ErrNotFound = errors.New("no such entry")

// Reader reads the logs of one namespace with batched direct gets, which the
// jetstream package does not offer. All reads share one subscription, since
// one for each read would double the cost of a turn.
type Reader struct {
	conn      *nats.Conn
	namespace names.Namespace
	subject   string
	inbox     string
	sub       *nats.Subscription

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
func NewReader(js jetstream.JetStream, namespace names.Namespace) (*Reader, error) {
	conn := js.Conn()
	r := &Reader{conn: conn, namespace: namespace, inbox: conn.NewInbox() + ".", waiting: map[string]*response{}}
	r.subject = stream.APISubject(js, "DIRECT.GET."+namespace.ChatStream())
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

// Read returns a page of a conversation's entries, starting at the sequence from.
func (r *Reader) Read(ctx context.Context, key names.Key, from uint64) (Page, error) {
	res, err := r.request(ctx, key, from)
	if err != nil {
		return Page{}, stream.Translate(err)
	}
	switch status := res.status.Get(statusHeader); status {
	case statusNotFound:
		return Page{}, nil
	case statusEndOfPage:
		return res.page(key)
	default:
		return Page{}, fmt.Errorf("read %s: status %s %s", r.namespace.Chat(key), status, res.status.Get(descriptionHeader))
	}
}

// Walk visits every entry that a conversation had when the call began, and
// perhaps later ones. Unlike a read it is never old, since it asks the leader where to end.
func (l Log) Walk(ctx context.Context, key names.Key, visit func(Entry)) error {
	last, err := stream.AskLeader(ctx, l.JetStream, l.Namespace.ChatStream(), stream.Query{LastFor: l.Namespace.Chat(key)})
	if err != nil {
		return err
	}
	r, err := NewReader(l.JetStream, l.Namespace)
	if err != nil {
		return err
	}
	defer r.Close()
	for from, stalls := uint64(1), 0; from <= last.Seq; {
		page, err := r.Read(ctx, key, from)
		if len(page.Entries) == 0 && err == nil {
			if stalls++; stalls == walkStalls {
				return errors.New("a replica is too far behind")
			}
			err = replicaBackoff.Sleep(ctx, stalls)
		}
		if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			visit(entry)
			from = entry.Seq + 1
		}
	}
	return nil
}

// Entry asks the leader for the entry at seq, and says whose it is. Its body is nil if there is none.
func (l Log) Entry(ctx context.Context, seq uint64) (names.Key, Entry, error) {
	stored, err := stream.AskLeader(ctx, l.JetStream, l.Namespace.ChatStream(), stream.Query{Seq: seq})
	key, misaddressed := l.Namespace.ChatKey(stored.Subject)
	if misaddressed != nil {
		return "", Entry{}, err
	}
	header, _ := nats.DecodeHeadersMsg(stored.Hdrs) // A message may have none.
	body, _ := Decode(key, seq, header, stored.Data)
	return key, Entry{Seq: seq, At: stored.Time, Body: body}, nil
}

// Get returns the entry at seq, if it belongs to the conversation.
func (r *Reader) Get(ctx context.Context, key names.Key, seq uint64) (Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	msg, err := r.conn.RequestWithContext(ctx, r.subject, fmt.Appendf(nil, `{"seq":%d}`, seq))
	if err != nil {
		return Entry{}, stream.Translate(err)
	}
	if serverHeader(msg.Header, jetstream.SubjectHeader) != r.namespace.Chat(key) {
		return Entry{}, ErrNotFound
	}
	return decodeDirect(key, msg)
}

func (r *Reader) request(ctx context.Context, key names.Key, from uint64) (*response, error) {
	query, err := json.Marshal(struct {
		Seq      uint64 `json:"seq"`
		Subject  string `json:"next_by_subj"`
		Batch    int    `json:"batch"`
		MaxBytes int    `json:"max_bytes"`
	}{from, r.namespace.Chat(key), pageEntries, pageBytes})
	if err != nil {
		return nil, err
	}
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
	inbox, res = r.inbox+strconv.FormatUint(r.serial, 36), &response{done: make(chan struct{})}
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
func (res *response) page(key names.Key) (Page, error) {
	page := Page{Entries: make([]Entry, 0, len(res.entries)), More: res.status.Get(numPendingHeader) != "0"}
	previous := "0"
	for _, msg := range res.entries {
		if serverHeader(msg.Header, jetstream.LastSequenceHeader) != previous {
			return Page{}, stream.ErrGap
		}
		entry, err := decodeDirect(key, msg)
		if err != nil {
			return Page{}, err
		}
		page.Entries, previous = append(page.Entries, entry), serverHeader(msg.Header, jetstream.SequenceHeader)
	}
	if res.status.Get(jetstream.LastSequenceHeader) != previous {
		return Page{}, stream.ErrGap
	}
	return page, nil
}

func decodeDirect(key names.Key, msg *nats.Msg) (Entry, error) {
	seq, seqErr := strconv.ParseUint(serverHeader(msg.Header, jetstream.SequenceHeader), 10, 64)
	at, atErr := time.Parse(time.RFC3339Nano, serverHeader(msg.Header, jetstream.TimeStampHeaer))
	body, err := Decode(key, seq, msg.Header, msg.Data)
	return Entry{Seq: seq, At: at, Body: body}, errors.Join(seqErr, atErr, err)
}

// serverHeader returns the value that the server added, after any that a producer stored.
func serverHeader(header nats.Header, name string) string {
	if values := header.Values(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}
