package intake

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// addWithUpload stores the data that has been set apart from m, and then m, which is the write that counts.
// It removes data that it knows to be of no use. What a crash or a lost answer leaves is for package sweep.
func (in *Intake) addWithUpload(ctx context.Context, key names.Key, m journal.Message, contents [][]byte, once string) (chat.Ack, error) {
	select {
	case in.uploading <- struct{}{}:
		defer func() { <-in.uploading }()
	case <-ctx.Done():
		return chat.Ack{}, unconfirmed(ctx.Err())
	}
	ctx, cancel := context.WithTimeout(ctx, limits.UploadTime)
	defer cancel()
	if ack, err := in.earlier(ctx, key, m, once); err != nil || ack.Duplicate {
		return ack, err
	}
	charged, err := in.admitUpload(ctx, key, m)
	if err != nil {
		return chat.Ack{}, err
	}
	if err := in.log.StoreUpload(ctx, key, m.Upload, contents); err != nil {
		in.discard(ctx, key, m.Upload, charged)
		return chat.Ack{}, unconfirmed(err)
	}
	msg, erased, err := in.encode(ctx, key, m, once) // It now says where its data is.
	if err != nil || erased {
		in.discard(ctx, key, m.Upload, charged)
		return chat.Ack{Duplicate: erased}, err
	}
	ack, err := in.publish(ctx, msg, 0)
	if ack.Duplicate && in.isAnothers(ctx, key, ack.Seq, m.Upload) {
		in.discard(ctx, key, m.Upload, charged)
	}
	return ack, err
}

// earlier acknowledges m as a duplicate if it has been stored before, so that a repeat stores none of its data.
func (in *Intake) earlier(ctx context.Context, key names.Key, m journal.Message, once string) (chat.Ack, error) {
	msg, erased, err := in.encode(ctx, key, m, once)
	if err != nil || erased || once == "" {
		return chat.Ack{Duplicate: erased}, err
	}
	seq, err := stream.LookUp(ctx, in.log.JetStream, msg.Subject, msg.Header.Get(jetstream.MsgIDHeader))
	if err != nil {
		return chat.Ack{}, unconfirmed(err)
	}
	if seq > 0 {
		in.duplicates()
	}
	return chat.Ack{Seq: seq, Duplicate: seq > 0}, nil
}

// admitUpload is [Intake.admit] for a message that may be larger than the part of the storage that is kept free.
func (in *Intake) admitUpload(ctx context.Context, key names.Key, m journal.Message) (charged int, err error) {
	if in.store == nil {
		return 0, nil
	}
	if err := in.store.Fits(ctx, m.Weight()); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return in.admit(ctx, key, m, m.Weight())
}

// isAnothers reports whether the entry at seq is known not to name an upload. A write that was sent twice is a duplicate of itself.
func (in *Intake) isAnothers(ctx context.Context, key names.Key, seq uint64, u *journal.Upload) bool {
	entry, err := in.log.EntryOf(ctx, key, seq)
	first, _ := entry.Body.(journal.Message)
	return err == nil && (first.Upload == nil || first.Upload.ID != u.ID)
}

// discard removes an upload that no message names, even if its sender has left.
func (in *Intake) discard(ctx context.Context, key names.Key, u *journal.Upload, charged int) {
	err := stream.RemoveAll(context.WithoutCancel(ctx), in.log.JetStream, in.log.Uploaded(key, u.ID))
	if err == nil && in.store != nil { // Otherwise a sweep removes it.
		in.store.Refund(charged)
	}
}
