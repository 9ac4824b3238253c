package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

var errNoLeader = errors.New("it has no leader")

// Fuller batches are cheaper, but a stream's writers wait while one fills.
const (
	// gatherInput is short, because a producer sends its next message only once the last is stored.
	gatherInput = 2 * time.Millisecond
	// gatherDocuments lets agents come back over HTTP. The wait ends as soon as all of them have.
	gatherDocuments = 10 * time.Millisecond
	// gatherOthers is for replies and counters, which hold up no producer and no model call.
	gatherOthers = 30 * time.Millisecond
)

// plan is a stream that a namespace needs.
type plan struct {
	jetstream.StreamConfig
	share     int64 // in percent of the namespace's storage, for an account that requires max_bytes
	holdsText bool
	bucket    bool
	gather    time.Duration // the longest that its writes wait for each other after a batch
}

// streams returns the plans of a namespace, the chat stream's first. None of them discards old entries to make room, which would drop pending messages blindly.
func (c Config) streams() []plan {
	ns := c.Namespace
	log := func(name, description string, subjects ...string) jetstream.StreamConfig {
		return jetstream.StreamConfig{
			Name: name, Description: description, Subjects: subjects,
			Replicas: c.Replicas, Duplicates: c.DedupeWindow, Discard: jetstream.DiscardNew, AllowDirect: true,
			Metadata: map[string]string{stream.LayoutKey: strconv.Itoa(stream.Layout)},
		}
	}
	chat := log(ns.ChatStream(), "Messages, outcomes and receipts, a subject for each conversation", ns.Chat(names.All))
	journal.Mark(chat.Metadata, time.Time{}, c.StaffPause) // A new stream has nothing from before an upgrade.
	replies := log(ns.ReplyStream(), "Committed replies", ns.Reply(names.All))
	// No conversation reaches this. Having the limit halves the blocks that NATS stores. It keeps
	// the newest in memory, and loads a whole one for an entry that is not in its cache.
	chat.MaxMsgsPerSubject, replies.MaxMsgsPerSubject = 1<<50, 1<<50
	counters := stream.Bucket(ns, "counters", c.Replicas)
	// These three take every turn's synced writes. Allowing batches tells all workers that those are worth their cost.
	batches := c.Embedded.SyncsAlways()
	chat.AllowAtomicPublish, replies.AllowAtomicPublish, counters.AllowAtomicPublish = batches, batches, batches
	documents := log(ns.DocumentStream(), "Versions, reservations and refusals of documents", ns.Document(names.AllPaths), ns.Refusals(names.AllPaths))
	documents.AllowAtomicPublish = true // A commit is one batch.
	return []plan{
		{StreamConfig: chat, share: 55, holdsText: true, gather: gatherInput},
		{StreamConfig: replies, share: 15, holdsText: true, gather: gatherOthers},
		{StreamConfig: log(ns.FailureStream(), "Failed turns and deliveries", ns.Failure("*", "*")), share: 2},
		{StreamConfig: documents, share: 20, holdsText: true, gather: gatherDocuments},
		{StreamConfig: counters, share: 4, bucket: true, gather: gatherOthers},
		{StreamConfig: stream.Bucket(ns, "timers", c.Replicas), share: 2, bucket: true},
		{StreamConfig: stream.Bucket(ns, "leases", c.Replicas), share: 2, bucket: true},
	}
}

func (s *Store) provideStream(ctx context.Context, want plan, account *jetstream.AccountInfo, starting bool) (*jetstream.StreamInfo, error) {
	found, err := s.js.Stream(ctx, want.Name)
	created := errors.Is(err, jetstream.ErrStreamNotFound)
	if created {
		found, err = s.createStream(ctx, want, account)
	}
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) { // Another worker was first.
		found, err = s.js.Stream(ctx, want.Name)
	}
	if err != nil {
		return nil, err
	}
	info := found.CachedInfo()
	if info.Cluster != nil && info.Cluster.Leader == "" {
		return nil, errNoLeader
	}
	if err := checkJetStream(info.Config.Metadata[versionKey]); err != nil {
		return nil, err
	}
	if !want.bucket {
		err = compatible(info.Config, want.StreamConfig)
	}
	if err != nil || !starting || created {
		return info, err
	}
	if want.Name == s.config.Namespace.ChatStream() && journal.Mark(info.Config.Metadata, info.TimeStamp, s.config.StaffPause) {
		if _, err := s.js.UpdateStream(ctx, info.Config); err != nil {
			return nil, err
		}
	}
	// The folder may have been written with another SYNC. On an outside server the operator decides on batches, except for documents.
	if (s.config.Embedded != nil || want.AllowAtomicPublish) && info.Config.AllowAtomicPublish != want.AllowAtomicPublish {
		info.Config.AllowAtomicPublish = want.AllowAtomicPublish
		_, err = s.js.UpdateStream(ctx, info.Config)
	}
	if err != nil || want.bucket {
		return info, err
	}
	return info, s.adjust(ctx, info.Config, want.StreamConfig)
}

// createStream gives way to each limit that it is safe to work within.
func (s *Store) createStream(ctx context.Context, want plan, account *jetstream.AccountInfo) (jetstream.Stream, error) {
	allowed, err := allowanceOf(account, want.Replicas)
	if err != nil {
		return nil, err
	}
	bots := s.watch.namespaces()
	budget := allowed.budget(s.config.MaxBytes/int64(want.Replicas), bots)
	if want.Name == s.config.Namespace.ChatStream() {
		if err := allowed.admitsNamespace(budget); err != nil {
			return nil, err
		}
	}
	for config := want.StreamConfig; ; {
		config.MaxBytes = allowed.maxBytes(config.Storage, want.share, budget, bots)
		created, err := s.js.CreateStream(ctx, config)
		switch window := windowLimit(err); {
		case window > 0 && window < config.Duplicates:
			config.Duplicates = window
			s.warnOfWindow(config.Name, window)
		case stream.ErrorCode(err) == codeMemoryExceeded && config.Storage == jetstream.MemoryStorage:
			config.Storage = jetstream.FileStorage
			s.logger.Warn("NATS has no memory storage to spare, so a bucket is kept on disk, which is slower", "stream", config.Name)
		default:
			if err == nil && config.MaxBytes > 0 {
				s.logger.Info("the account requires a size for each stream; change it with `nats stream edit`", "stream", config.Name, "max_bytes", config.MaxBytes)
			}
			return created, err
		}
	}
}

func compatible(have, want jetstream.StreamConfig) error {
	switch layout, _ := strconv.Atoi(have.Metadata[stream.LayoutKey]); {
	case layout > 0 && !slices.Equal(have.Subjects, want.Subjects) && slices.EqualFunc(have.Subjects, want.Subjects, strings.EqualFold):
		return mistake("it belongs to a namespace or bot whose name differs only in case; choose another TURNGATE_NAMESPACE, or rename the bot")
	case layout == 0 || !slices.Equal(have.Subjects, want.Subjects):
		return mistake("it exists, but was not made for this namespace; choose another TURNGATE_NAMESPACE")
	case layout > stream.Layout:
		return mistake(fmt.Sprintf("it has format %d, and this turngate reads up to %d; upgrade turngate", layout, stream.Layout))
	}
	return nil
}

// adjust keeps whatever else an operator has set. It leaves replicas alone too,
// so that one worker with the default cannot undo a cluster's.
func (s *Store) adjust(ctx context.Context, have, want jetstream.StreamConfig) error {
	if have.Replicas != want.Replicas {
		s.logger.Warn("TURNGATE_REPLICAS applies only to new streams; change this one with `nats stream edit`",
			"stream", have.Name, "replicas", have.Replicas)
	}
	window := want.Duplicates
	if have.MaxAge > 0 {
		window = min(window, have.MaxAge)
	}
	err := s.setWindow(ctx, have, window)
	if limit := windowLimit(err); limit > 0 {
		window = limit
		err = s.setWindow(ctx, have, window)
	}
	if window < want.Duplicates {
		s.warnOfWindow(have.Name, window)
	}
	return err
}

func (s *Store) setWindow(ctx context.Context, config jetstream.StreamConfig, window time.Duration) error {
	if config.Duplicates == window {
		return nil
	}
	config.Duplicates = window
	_, err := s.js.UpdateStream(ctx, config)
	return err
}

// windowLimit is the server's limit on duplicate_window, if err is a refusal that names it, and otherwise 0.
func windowLimit(err error) time.Duration {
	limit, _ := time.ParseDuration(limitIn(err, "duplicates window"))
	return limit
}

func (s *Store) warnOfWindow(name string, window time.Duration) {
	s.logger.Warn("NATS allows less than TURNGATE_DEDUPE_WINDOW, so a repeat that comes later than this counts as new", "stream", name, "window", window.String())
}

// Remove deletes a namespace's streams and buckets. Its workers must have stopped, or they create them again.
func Remove(ctx context.Context, js jetstream.JetStream, ns names.Namespace) (err error) {
	for _, plan := range (Config{Namespace: ns}).streams() {
		if failed := js.DeleteStream(ctx, plan.Name); failed != nil && !errors.Is(failed, jetstream.ErrStreamNotFound) {
			err = errors.Join(err, fmt.Errorf("%w; remove it with `nats stream rm %s`", failed, plan.Name))
		}
	}
	return err
}

// provideConsumer keeps whatever an operator has set on a consumer that exists, except for its AckWait.
func (s *Store) provideConsumer(ctx context.Context, starting bool) (jetstream.Consumer, error) {
	chat := s.config.Namespace.ChatStream()
	consumer, err := s.js.Consumer(ctx, chat, names.Consumer)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return s.createConsumer(ctx)
	}
	if err != nil || !starting || consumer.CachedInfo().Config.AckWait == s.config.AckWait {
		return consumer, err
	}
	config := consumer.CachedInfo().Config
	config.AckWait = s.config.AckWait
	return s.js.CreateOrUpdateConsumer(ctx, chat, config)
}

func (s *Store) createConsumer(ctx context.Context) (jetstream.Consumer, error) {
	config := jetstream.ConsumerConfig{
		Durable:     names.Consumer,
		Description: "A message is unacknowledged here until its turn is over",
		AckPolicy:   jetstream.AckExplicitPolicy,
		AckWait:     s.config.AckWait,
	}
	config.MaxAckPending = s.ackPendingLimit(ctx, config)
	return s.js.CreateOrUpdateConsumer(ctx, s.config.Namespace.ChatStream(), config)
}

// ackPendingLimit is the tightest max_ack_pending of the server, the account and the stream, or -1.
// The consumer gets no cap of turngate's own, since waiting conversations would then hold up all others.
//
// A server names its limit only in a refusal. So this asks for too much, in an update of the consumer that does not exist yet.
func (s *Store) ackPendingLimit(ctx context.Context, config jetstream.ConsumerConfig) int {
	limit := -1
	for config.MaxAckPending = math.MaxInt32; ; config.MaxAckPending = limit {
		_, err := s.js.UpdateConsumer(ctx, s.config.Namespace.ChatStream(), config)
		named, _ := strconv.Atoi(limitIn(err, "max ack pending"))
		if named <= 0 || named >= config.MaxAckPending {
			return limit
		}
		limit = named
	}
}
