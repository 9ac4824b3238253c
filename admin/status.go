package admin

import (
	"cmp"
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store/loss"
	"github.com/turngate/turngate/internal/stream"
)

// Status is a namespace at a glance, whichever workers serve it.
type Status struct {
	Namespace     string `json:"namespace"`
	NATS          NATS   `json:"nats"`
	Conversations uint64 `json:"conversations"`
	// Backlog counts the entries whose turns have not finished. A conversation whose reply is parked counts as one.
	Backlog uint64 `json:"backlog"`
	// Oldest is the first of them, or nil.
	Oldest *Oldest `json:"oldest_pending,omitempty"`
	// Failures counts the failed turns and deliveries that have not been retried.
	Failures uint64 `json:"failures"`
	// Retrying counts the replies that have not arrived, and wait for another attempt.
	Retrying uint64 `json:"retrying"`
	// Waiting counts the conversations in which a person is owed a human's answer. LongestWait is the first of them, or nil.
	Waiting     uint64  `json:"waiting"`
	LongestWait *Oldest `json:"longest_wait,omitempty"`
	// Model is nil unless a worker is holding calls to the model back.
	Model *Model `json:"model,omitempty"`
	// Today is set if a worker has answered, since only its settings say what the day and the budget are.
	Today *Today `json:"today,omitempty"`
	// Losses is what storage has lost in the last seven days, the oldest first.
	Losses []Loss `json:"losses,omitempty"`
}

// Loss is entries of one stream that were stored and are gone.
type Loss struct {
	Stream string `json:"stream"`
	// Entries is about how many are gone.
	Entries uint64 `json:"entries"`
	// Description says in one line what was lost, and what showed it.
	Description string    `json:"description"`
	Noticed     time.Time `json:"noticed"`
	// Advice says what to do about it.
	Advice string `json:"advice"`
}

// losses ignores errors, so that the rest of the status is still shown.
func (a *Admin) losses(ctx context.Context) (losses []Loss) {
	recent, _ := loss.Recent(ctx, a.log)
	for _, l := range recent {
		losses = append(losses, Loss{Stream: l.Stream, Entries: l.Entries, Description: l.String(), Noticed: l.Noticed, Advice: loss.Advice})
	}
	return losses
}

// Model says why calls to the model are held back, as the latest worker reported it.
type Model = journal.ModelStatus

// model returns the model's status, or nil. It ignores errors, so that the rest is still shown.
func (a *Admin) model(ctx context.Context) *Model {
	if status, err := a.log.ModelStatus(ctx); err == nil && status.State != "" {
		return &status
	}
	return nil
}

// NATS is the server that answered, and the state of the conversations' stream.
type NATS struct {
	Server  string `json:"server"`
	Version string `json:"version"`
	// Replicas is how many copies there should be, and Current how many are up to date.
	Replicas int    `json:"replicas"`
	Current  int    `json:"current"`
	Bytes    uint64 `json:"bytes"`
}

// Oldest is the entry that has waited longest.
type Oldest struct {
	Conversation string    `json:"conversation"`
	At           time.Time `json:"at"`
}

// Status summarises the namespace, without reading any conversation.
func (a *Admin) Status(ctx context.Context) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.NATSTimeout)
	defer cancel()
	chat, chatErr := a.js.Stream(ctx, a.ns.ChatStream())
	failures, failuresErr := a.js.Stream(ctx, a.ns.FailureStream())
	consumer, consumerErr := a.js.Consumer(ctx, a.ns.ChatStream(), names.Consumer)
	aliases, aliasesErr := stream.CountSubjects(ctx, a.js, a.ns.ChatStream(), a.ns.Alias(names.Any, names.Any))
	alarms, alarmsErr := stream.CountSubjects(ctx, a.js, a.ns.ChatStream(), a.ns.Alarm(names.All))
	erasures, erasuresErr := stream.CountSubjects(ctx, a.js, a.ns.ChatStream(), a.ns.Erasures())
	notes, notesErr := stream.CountSubjects(ctx, a.js, a.ns.ChatStream(), a.ns.Note(names.All))
	held, parked, retryingErr := a.log.CountRetrying(ctx)
	queue, queueErr := a.log.Queue(ctx)
	if err := cmp.Or(chatErr, failuresErr, consumerErr, aliasesErr, alarmsErr, erasuresErr, notesErr, retryingErr, queueErr); err != nil {
		return Status{}, unavailable(stream.Translate(err))
	}
	log, progress := chat.CachedInfo(), consumer.CachedInfo()
	status := Status{
		Namespace: string(a.ns), NATS: a.describe(log), Conversations: log.State.NumSubjects - min(aliases+alarms+erasures+notes, log.State.NumSubjects),
		Backlog: uint64(progress.NumAckPending) + progress.NumPending + parked, Failures: failures.CachedInfo().State.Msgs, Retrying: held + parked,
	}
	if len(queue) > 0 {
		status.Waiting = uint64(len(queue))
		status.LongestWait = &Oldest{Conversation: queue[0].Key.Conversation(), At: queue[0].Since}
	}
	var err error
	if status.Backlog > parked {
		status.Oldest, err = a.oldest(ctx, progress.AckFloor.Stream)
	}
	if parked > 0 && err == nil {
		status.Oldest, err = a.olderIfParked(ctx, status.Oldest)
	}
	status.Losses = a.losses(ctx)
	status.Model = a.model(ctx)
	return status, unavailable(err)
}

func (a *Admin) oldest(ctx context.Context, floor uint64) (*Oldest, error) {
	first, err := stream.AskLeader(ctx, a.js, a.ns.ChatStream(), stream.Query{Seq: floor + 1, NextFor: a.ns.Chat(names.All)})
	if key, misaddressed := a.ns.ChatKey(first.Subject); misaddressed == nil {
		return &Oldest{Conversation: key.Conversation(), At: first.Time.UTC()}, nil
	}
	return nil, err
}

// olderIfParked compares the oldest unacknowledged entry, which may be nil, with the reply that has gone longest without an attempt.
func (a *Admin) olderIfParked(ctx context.Context, oldest *Oldest) (*Oldest, error) {
	first, err := a.log.FirstParked(ctx)
	if first.Reply == 0 || oldest != nil && oldest.At.Before(first.Since) {
		return oldest, err
	}
	return &Oldest{Conversation: first.Key.Conversation(), At: first.Since}, nil
}

func (a *Admin) describe(stream *jetstream.StreamInfo) NATS {
	conn := a.js.Conn()
	n := NATS{Server: conn.ConnectedServerName(), Version: conn.ConnectedServerVersion(), Replicas: stream.Config.Replicas, Current: 1, Bytes: stream.State.Bytes}
	if stream.Cluster != nil {
		for _, replica := range stream.Cluster.Replicas {
			if replica.Current && !replica.Offline {
				n.Current++
			}
		}
	}
	return n
}
