package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/metrics"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/usage"
	"github.com/turngate/turngate/responder"
	"github.com/turngate/turngate/responder/worker/internal/pace"
	"github.com/turngate/turngate/responder/worker/internal/spans"
	"github.com/turngate/turngate/responder/worker/internal/turn"
)

// Policy is the settings that a turn's decisions depend on.
type Policy = turn.Policy

// Options wire a worker.
type Options struct {
	Policy
	Store   *store.Store
	Metrics *metrics.Metrics
	Meter   *usage.Meter
	Logger  *slog.Logger

	Model     responder.Model
	System    string
	Receivers map[string]responder.Receiver // by the name that receipts record
	// Cut returns the texts of a reply's parts, for one of those that asks for parts.
	Cut func(text string, truncated bool, cut journal.Cut) []string
	// ResendUnknown repeats a send of which such a receiver says that its result is unknown.
	ResendUnknown bool

	LeaseTTL, DrainTimeout        time.Duration
	ModelTimeout, DeliveryTimeout time.Duration

	// Shared is nil for a worker that is alone in its process. Concurrency is the most model calls that this one makes at once.
	Shared      *Shared
	Concurrency int
	// Endpoint is the same for workers whose models have one rate limit, and empty for a model that shares none.
	Endpoint string

	// Complete takes the place of Model for a burst of an OpenAI client's requests. It also returns what its caller gets.
	Complete func(context.Context, responder.Turn, []journal.Request) (responder.Answer, json.RawMessage, error)
	// Gate has the documents that turns write.
	Gate *gate.Gate
	// Chats are the receivers that take a reply in pieces, or in none if it is not for them.
	Chats map[string]func(reply responder.Reply, done []journal.Part) []journal.Piece
	// Handovers gives, for each of them, the one piece that passes a conversation to its staff. There is none if it has no staff, or the conversation is not its.
	Handovers map[string]func(conversation string) []journal.Piece
	// ChatTokens names those of them whose token this worker has.
	ChatTokens []string
	// ReadFile returns an attachment with its data. ReadImage makes one smaller if it must, and a model call gets ImageBytes of those.
	ReadFile, ReadImage func(ctx context.Context, conversation string, id journal.FileID, limit int) (chat.Attachment, error)
	ImageBytes          int
	// Zone is that of the date that ends the system text. It is nil for a model that is told no date.
	Zone *time.Location
	// Transcriber is called if the policy says that audio is transcribed.
	Transcriber func(ctx context.Context, audio chat.Attachment) (string, error)
	// Tracer is nil if no spans are exported. ModelProvider and ModelName describe a chat model in them.
	Tracer                   trace.Tracer
	ModelProvider, ModelName string
}

// worker is what the conversations of one bot share.
type worker struct {
	Options
	ports
	id           string
	feed         feed.Feed
	bytes        *budget.Share
	spans        spans.Recorder
	receivers    []namedReceiver
	inbox        *inbox
	peers        *peers
	drafts       drafts
	learning     learning
	idleCells    recent.Map[cells]
	carryovers   recent.Map[turn.Carryover]  // so that a next turn need not read the outcomes that its history rests on
	memories     recent.Map[json.RawMessage] // by their digests
	queue        *pace.Queue
	quickRetries *rate.Limiter // of those that are not parked
	complaint    rate.Sometimes

	// Stopping has three stages: start nothing, cancel calls, give up on NATS.
	draining <-chan struct{}
	expired  chan struct{}
}

// Run works on turns until ctx ends. Calls under way then get DrainTimeout to
// finish, and what is left is handed to other workers.
func Run(ctx context.Context, options Options) error {
	reader, err := options.Store.Log().NewReader()
	if err != nil {
		return fmt.Errorf("subscribe to reads: %w", err)
	}
	defer reader.Close()
	return newWorker(options, portsOf(options.Store, reader, options.Gate)).run(ctx)
}

func (w *worker) run(ctx context.Context) error {
	halt, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer w.Shared.enrol(w)()
	w.draining = ctx.Done()
	leave, err := w.peers.join(listener{
		input:     func(in input) { w.accept(halt, in) },
		claim:     func(msg *nats.Msg) { w.answerClaim(halt, msg) },
		news:      w.inbox.nudge,
		unwatched: w.noteUnwatched,
	})
	if err != nil {
		return fmt.Errorf("subscribe to other workers: %w", err)
	}
	defer leave()
	var upkeep sync.WaitGroup
	upkeep.Go(func() { w.keepAlive(halt) })
	upkeep.Go(func() { w.showPace(halt) })
	if w.Adaptive {
		upkeep.Go(w.startLearning(halt))
	}

	w.Logger.Debug("worker started", "worker", w.id)
	context.AfterFunc(ctx, w.peers.retire)
	w.consume(ctx, func(in input) { w.accept(halt, in) })

	w.inbox.close()
	defer time.AfterFunc(w.DrainTimeout, func() { close(w.expired) }).Stop()
	defer time.AfterFunc(w.DrainTimeout+limits.NATSTimeout, stop).Stop()
	w.inbox.wait()
	stop()
	upkeep.Wait()
	return nil
}

// cellsBytes is about how much memory the cells of an idle conversation take.
const cellsBytes = 512

func newWorker(o Options, p ports) *worker {
	conn, namespace := o.Store.JetStream().Conn(), o.Store.Namespace()
	bytes := stream.ShareOf(o.Store.JetStream())
	w := &worker{
		Options: o, ports: p, id: names.NewWorker(), expired: make(chan struct{}),
		feed:         feed.Feed{Conn: conn, Namespace: namespace},
		spans:        spans.Recorder{Tracer: o.Tracer, Provider: o.ModelProvider, Model: o.ModelName},
		bytes:        bytes,
		drafts:       drafts{running: map[string]draft{}},
		idleCells:    recent.Map[cells]{Keep: limits.LeaseTTL / 2, Most: limits.KnownRevisions * cellsBytes, Size: func(cells) int { return cellsBytes }, Room: bytes.Caches()},
		carryovers:   recent.Map[turn.Carryover]{Keep: limits.LeaseTTL, Most: limits.KnownHistories, Size: turn.Carryover.Size, Room: bytes.Caches()},
		memories:     recent.Map[json.RawMessage]{Keep: limits.LeaseTTL, Most: limits.KnownMemories, Size: sizeInCache, Room: bytes.Caches()},
		quickRetries: rate.NewLimiter(limits.RetryRate, limits.QuickRetries),
		complaint:    rate.Sometimes{Interval: 5 * time.Second},
	}
	if w.Shared == nil {
		w.Shared = NewShared(o.Concurrency)
	}
	w.inbox = newInbox(w.Shared.conversations, w.id)
	w.receivers = w.orderReceivers()
	w.peers = newPeers(conn, namespace, w.id, reachOf(o), 2*w.pulse())
	return w
}

// pulse is how often a worker shows that it is alive, to NATS and to other workers.
func (w *worker) pulse() time.Duration { return w.LeaseTTL / 4 }

func (w *worker) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(w.pulse())
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			w.peers.greet()
			answer(w.acks, w.inbox.overdue(now, w.pulse()), inProgress)
		case <-ctx.Done():
			return
		}
	}
}

// accept starts a goroutine for a conversation that has none. It lasts only
// while the conversation has unacknowledged messages here.
func (w *worker) accept(ctx context.Context, in input) {
	if !w.inbox.add(in, func(held *mailbox) { w.serveConversation(ctx, in.Key, held) }) && closed(w.draining) {
		answer(w.acks, []input{in}, redeliverAfter(0))
	}
}

// complain logs trouble with NATS now and then, since every conversation meets it at once.
func (w *worker) complain(err error) {
	w.Store.Stir()
	w.complaint.Do(func() { w.Logger.Warn("an operation on NATS failed; retrying", "error", err) })
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
