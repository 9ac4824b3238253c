package journal

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// aliasKind marks an entry whose subject says that one conversation id stands for another. It has no body, and
// belongs to no conversation's log. Aliases are in the chat stream so that they last, and are backed up, with it.
const aliasKind = "alias"

// passingAliasKind marks an alias that retention removes.
const passingAliasKind = "passing_alias"

// AddAlias records that the id from stands for the conversation to, unless it stands for one already. It returns the one that holds.
func (l Log) AddAlias(ctx context.Context, from, to names.Key) (names.Key, error) {
	msg := l.alias(from, to)
	msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, "0")
	msg.Header.Set(jetstream.ExpectedLastSubjSeqSubjHeader, l.Namespace.Alias(from, names.Any))
	_, err := stream.Publish(ctx, l.JetStream, msg)
	if !errors.Is(err, stream.ErrRefused) {
		return to, err
	}
	if other, _ := l.Alias(ctx, from); other != "" {
		return other, nil
	}
	return "", err
}

// SetAlias records that the id from stands for the conversation to, whichever it stood for before.
func (l Log) SetAlias(ctx context.Context, from, to names.Key) error {
	_, err := stream.Publish(ctx, l.JetStream, l.alias(from, to))
	return err
}

// SetPassingAlias is [Log.SetAlias] for an id that matters only for as long as the turns of its time are kept.
func (l Log) SetPassingAlias(ctx context.Context, from, to names.Key) error {
	msg := l.alias(from, to)
	msg.Header.Set(kindHeader, passingAliasKind)
	_, err := stream.Publish(ctx, l.JetStream, msg)
	return err
}

func (l Log) alias(from, to names.Key) *nats.Msg {
	return &nats.Msg{Subject: l.Namespace.Alias(from, to), Header: stream.Stamp(nats.Header{kindHeader: {aliasKind}})}
}

// Alias returns the conversation that an id stands for, or "".
func (l Log) Alias(ctx context.Context, from names.Key) (names.Key, error) {
	last, err := l.last(ctx, l.Namespace.Alias(from, names.Any))
	return names.Key(strings.TrimPrefix(last.Subject, l.Namespace.Alias(from, ""))), err
}

// HasAlias reports whether any id stands for a conversation.
func (l Log) HasAlias(ctx context.Context, to names.Key) (bool, error) {
	last, err := l.last(ctx, l.Namespace.Alias(names.Any, to))
	return last.Seq > 0, err
}
