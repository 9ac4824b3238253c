package journal

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// RelayedHeader marks an entry that came from a chat service, which may send it again for days.
//
// NATS drops such a repeat by its id, but at a restart it forgets the ids of entries that are gone.
// So an erase keeps a digest of each beside the notes, until retention removes that.
const RelayedHeader = "Turngate-Relayed"

// erasedIDKind marks such a digest. It has no body.
const erasedIDKind = "erased"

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
		if stored.Header.Get(RelayedHeader) != "" {
			digest := &nats.Msg{Subject: l.erasedID(stored.Header), Header: stream.Stamp(nats.Header{kindHeader: {erasedIDKind}})}
			if _, err := stream.Publish(ctx, l.JetStream, digest); err != nil {
				return err
			}
		}
		query = stream.Query{Seq: stored.Seq + 1, NextFor: subject}
	}
}

// WasErased reports whether a relayed entry with the same id as msg has been erased.
func (l Log) WasErased(ctx context.Context, msg *nats.Msg) (bool, error) {
	stored, err := l.last(ctx, l.erasedID(msg.Header))
	return stored.Seq > 0, err
}

func (l Log) erasedID(header nats.Header) string {
	digest := sha256.Sum224([]byte(header.Get(jetstream.MsgIDHeader)))
	return l.Namespace.Note(names.Key(fmt.Sprintf("erased.%x", digest)))
}
