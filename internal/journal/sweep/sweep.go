// Package sweep removes the uploads that no message needs.
//
// The log alone decides. An upload is needed while the log has a message that names it and has not been deleted.
// That one rule covers a delete, retention, an operator's retry, and a crash between an upload and its message.
package sweep

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/story"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

const (
	// grace is how long an upload that no message names is kept, since its message may be on its way.
	grace = 2 * limits.UploadTime
	// listingTime bounds the listing of uploads, which takes a request for each 100,000.
	listingTime = 5 * limits.NATSTimeout
)

// Deleted erases the uploads of a conversation's deleted messages. If it has no uploads, that takes one request.
func Deleted(ctx context.Context, log journal.Log, key names.Key) error {
	all := log.Uploaded(key, names.Any)
	subjects, err := stream.Subjects(ctx, log.JetStream, all.Stream, all.Filter)
	if err != nil || len(subjects) == 0 {
		return err
	}
	_, err = tidy(ctx, log, key, byConversation(log.Namespace, subjects)[key], time.Time{})
	return err
}

// Sweeper goes over all of a namespace's uploads. It reads a conversation again only if that has changed.
type Sweeper struct {
	Log journal.Log

	settled map[names.Key]state // the conversations that needed all of their uploads at the last sweep
}

// state changes whenever a conversation gains or loses an entry or an upload.
type state struct {
	tail, entries uint64
	uploads       int
}

// Sweep removes every upload that is not needed. Now is by the clock that stamps the streams.
func (s *Sweeper) Sweep(ctx context.Context, now time.Time) (failures error) {
	uploads, err := s.list(ctx)
	if err != nil {
		return err
	}
	settled := map[names.Key]state{}
	for key, ids := range uploads {
		current, err := s.stateOf(ctx, key, len(ids))
		if err != nil {
			return errors.Join(failures, err)
		}
		allNeeded := current == s.settled[key]
		if !allNeeded {
			allNeeded, err = tidy(ctx, s.Log, key, ids, now.Add(-grace))
			failures = errors.Join(failures, err) // One conversation that cannot be read holds up no other.
		}
		if allNeeded {
			settled[key] = current
		}
	}
	s.settled = settled
	return failures
}

// list asks NATS's index of subjects, so it reads no piece.
func (s *Sweeper) list(ctx context.Context) (map[names.Key][]names.Key, error) {
	ctx, cancel := context.WithTimeout(ctx, listingTime)
	defer cancel()
	all := s.Log.Uploaded(names.Any, names.Any)
	handle, err := s.Log.JetStream.Stream(ctx, all.Stream)
	if err != nil {
		return nil, err
	}
	info, err := handle.Info(ctx, jetstream.WithSubjectFilter(all.Filter))
	if err != nil {
		return nil, err
	}
	return byConversation(s.Log.Namespace, info.State.Subjects), nil
}

func byConversation(ns names.Namespace, subjects map[string]uint64) map[names.Key][]names.Key {
	uploads := map[names.Key][]names.Key{}
	for subject := range subjects {
		key, id := ns.UploadOf(subject)
		uploads[key] = append(uploads[key], id)
	}
	return uploads
}

func (s *Sweeper) stateOf(ctx context.Context, key names.Key, uploads int) (state, error) {
	subject := s.Log.Namespace.Chat(key)
	tail, err := s.Log.Tail(ctx, key)
	if err != nil {
		return state{}, err
	}
	entries, err := stream.Subjects(ctx, s.Log.JetStream, s.Log.Namespace.ChatStream(), subject)
	return state{tail: tail, entries: entries[subject], uploads: uploads}, err
}

// tidy erases those of a conversation's uploads whose messages have been deleted, and removes
// those from before cutoff that no message names. It reports whether it found all to be needed.
func tidy(ctx context.Context, log journal.Log, key names.Key, ids []names.Key, cutoff time.Time) (allNeeded bool, err error) {
	needs, err := readNeeds(ctx, log, key)
	if err != nil {
		return false, err
	}
	allNeeded = true
	for _, id := range ids {
		needed, named := needs[id]
		allNeeded = allNeeded && needed
		switch {
		case !named:
			err = removeIfBefore(ctx, log, log.Uploaded(key, id), cutoff)
		case !needed:
			err = stream.Erase(ctx, log.JetStream, log.Uploaded(key, id))
		}
		if err != nil {
			return false, err
		}
	}
	return allNeeded, nil
}

// readNeeds returns each upload that a conversation's log names, and whether it is needed.
func readNeeds(ctx context.Context, log journal.Log, key names.Key) (map[names.Key]bool, error) {
	var corrections story.Corrections
	namers := map[names.Key][]journal.Entry{} // A retry names the upload of the message that it repeats.
	err := log.WalkAfter(ctx, key, 0, func(entry journal.Entry) {
		corrections.Note(entry)
		if m, _ := entry.Body.(journal.Message); m.Upload != nil {
			entry.Body = journal.Message{Message: chat.Message{ID: m.ID}} // Its corrections go by that alone.
			namers[m.Upload.ID] = append(namers[m.Upload.ID], entry)
		}
	})
	needs := map[names.Key]bool{}
	for id, entries := range namers {
		for _, entry := range entries {
			needs[id] = needs[id] || !corrections.Forgotten(entry)
		}
	}
	return needs, err
}

func removeIfBefore(ctx context.Context, log journal.Log, pieces stream.Selection, cutoff time.Time) error {
	last, err := stream.AskLeader(ctx, log.JetStream, pieces.Stream, stream.Query{LastFor: pieces.Filter})
	if err != nil || !last.Time.Before(cutoff) {
		return err
	}
	return stream.RemoveAll(ctx, log.JetStream, pieces)
}
