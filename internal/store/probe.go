package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// probeKey stands for any conversation in the subjects that are traced.
const probeKey names.Key = "probe"

// routeTries is how often a stream's subject may lead nowhere before that counts.
// The other servers of a cluster hear of a new stream or leader a moment late.
const routeTries = 7 // about half a second

// probe finds what would keep a message from being stored and answered although every info answers. It stores nothing.
func (s *Store) probe(ctx context.Context, streams []*jetstream.StreamInfo, consumer *jetstream.ConsumerInfo) error {
	if err := s.probeSubjects(ctx); err != nil {
		return err
	}
	for _, info := range streams {
		if err := s.probeWrites(ctx, info.Config); err != nil {
			return err
		}
	}
	if consumer.Paused {
		return obstacle("the consumer is paused; resume it with `nats consumer resume " + consumer.Stream + " " + consumer.Name + "`")
	}
	return nil
}

// turnSubjects has one of each kind of subject that a turn publishes on: those that a stream must store, and the others.
func (s *Store) turnSubjects() (stored, others []string) {
	ns := s.config.Namespace
	chat, consumer := ns.ChatStream(), ns.ChatStream()+"."+names.Consumer
	stored = []string{ns.Chat(probeKey), ns.Reply(probeKey), ns.Failure(probeKey, "0")}
	others = []string{
		stream.APISubject(s.js, "DIRECT.GET."+chat),
		stream.APISubject(s.js, "STREAM.MSG.GET."+chat),
		stream.APISubject(s.js, "CONSUMER.MSG.NEXT."+consumer),
		"$JS.ACK." + consumer + ".0.0.0.0.0",
	}
	for _, bucket := range names.Buckets {
		key := ns.BucketKey(bucket, probeKey)
		stored = append(stored, stream.BucketSubject(s.js, key))
		others = append(others, stream.APISubject(s.js, "DIRECT.GET."+ns.BucketStream(bucket)+"."+key))
	}
	if s.config.AgentOnNATS {
		others = append(others, ns.Agent())
	}
	return stored, others
}

func (s *Store) probeSubjects(ctx context.Context) error {
	stored, others := s.turnSubjects()
	subjects := slices.Concat(stored, others)
	var undelivered error
	for try := range backoff.Storage.Tries(ctx) {
		events, err := s.trace(ctx, subjects)
		if err != nil {
			return err
		}
		if err := checkPermitted(subjects, events); err != nil {
			return err
		}
		undelivered = checkDelivered(stored, events)
		if undelivered == nil || try == routeTries {
			break
		}
	}
	return undelivered
}

func checkPermitted(subjects []string, events []traceEvent) error {
	var denied []string
	for i, subject := range subjects {
		if events[i].denied() {
			denied = append(denied, subject)
		}
	}
	if denied == nil {
		return nil
	}
	return mistake("this NATS user may not publish on subjects like " + strings.Join(denied, ", ") + "; " + grantPermissions)
}

func checkDelivered(stored []string, events []traceEvent) error {
	for i, subject := range stored {
		if why := events[i].undelivered(); why != "" {
			return obstacle(fmt.Sprintf("NATS would not store a message on %s (%s); check the stream, and what a leaf node's link permits", subject, why))
		}
	}
	return nil
}

// probeWrites finds a stream that has met a disk error, and refuses every write since. It removes something that
// does not exist, because NATS returns that error first. A replicated stream elects another leader by itself.
func (s *Store) probeWrites(ctx context.Context, config jetstream.StreamConfig) error {
	var err error
	switch {
	case config.Sealed:
		return obstacle("stream " + config.Name + " is sealed; restore it from a backup, or choose another TURNGATE_NAMESPACE")
	case config.Replicas > 1 || config.Storage == jetstream.MemoryStorage:
	case !config.DenyDelete:
		err = stream.Call(ctx, s.js, "STREAM.MSG.DELETE."+config.Name, `{"seq":9223372036854775807,"no_erase":true}`)
	case !config.DenyPurge:
		err = stream.Call(ctx, s.js, "STREAM.PURGE."+config.Name, `{"filter":"no.such.subject"}`)
	}
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	switch {
	case !refused:
		return err
	case isWriteError(refusal):
		return obstacle(fmt.Sprintf("stream %s refuses writes after a disk error (%s); mend the disk, and restart the NATS server", config.Name, refusal.Description))
	}
	return nil
}

// isWriteError tells the error of a stream's store from the answer that there was nothing to remove.
func isWriteError(refusal *jetstream.APIError) bool {
	fromStore := refusal.ErrorCode == codeDeleteFailed || refusal.ErrorCode == codeStreamFailed
	return fromStore && !slices.Contains([]string{"stream store EOF", "no message found", "store is closed", "stream closed"}, refusal.Description)
}
