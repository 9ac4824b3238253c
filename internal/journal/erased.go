package journal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// RelayedHeader marks an entry that came from a chat service, which may send it again for days.
//
// NATS drops such a repeat by its id, but at a restart it forgets the ids of entries that are gone.
// So an erase keeps a digest of each among the counters, until retention removes that.
const RelayedHeader = "Turngate-Relayed"

// KeepRelayedIDs keeps the ids of a conversation's relayed entries that are still within the dedupe window.
func (l Log) KeepRelayedIDs(ctx context.Context, key names.Key) error {
	name, subject := l.Namespace.ChatStream(), l.Namespace.Chat(key)
	info, err := stream.Info(ctx, l.JetStream, name)
	if err != nil {
		return err
	}
	query := stream.Query{Since: info.TimeStamp.Add(-info.Config.Duplicates), NextFor: subject}
	for {
		stored, err := stream.AskLeader(ctx, l.JetStream, name, query)
		if err != nil || stored.Seq == 0 || stored.Seq > info.State.LastSeq {
			return err
		}
		if header, _ := nats.DecodeHeadersMsg(stored.Hdrs); header.Get(RelayedHeader) != "" { // A message may have no headers.
			digest := &nats.Msg{Subject: stream.BucketSubject(l.JetStream, l.erasedID(header))}
			if _, err := stream.Publish(ctx, l.JetStream, digest); err != nil {
				return err
			}
		}
		query = stream.Query{Seq: stored.Seq + 1, NextFor: subject}
	}
}

// WasErased reports whether a relayed entry with the same id as msg has been erased.
func (l Log) WasErased(ctx context.Context, msg *nats.Msg) (bool, error) {
	stored, err := stream.AskLeader(ctx, l.JetStream, l.counters(), stream.Query{LastFor: l.erasedID(msg.Header)})
	return stored.Seq > 0, err
}

// pruneErasedIDs removes the ids that were kept before cutoff.
func (l Log) pruneErasedIDs(ctx context.Context, cutoff time.Time) error {
	all := l.Namespace.ErasedID("*")
	last, err := stream.AskLeader(ctx, l.JetStream, l.counters(), stream.Query{LastFor: all})
	if err != nil || last.Seq == 0 {
		return err
	}
	young, err := stream.AskLeader(ctx, l.JetStream, l.counters(), stream.Query{Since: cutoff, NextFor: all})
	if err != nil {
		return err
	}
	return stream.Call(ctx, l.JetStream, "STREAM.PURGE."+l.counters(), fmt.Sprintf(`{"filter":%q,"seq":%d}`, all, cmp.Or(young.Seq, last.Seq+1)))
}

func (l Log) erasedID(header nats.Header) string {
	return l.Namespace.ErasedID(fmt.Sprintf("%x", sha256.Sum224([]byte(header.Get(jetstream.MsgIDHeader)))))
}
