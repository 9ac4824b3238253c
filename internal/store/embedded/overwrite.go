package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
)

// overwriter blanks the records of removed entries in the files of a running server. NATS has no call for
// that: it overwrites an entry only while removing it, and compacts a block only once half of it is unused.
//
// This is safe beside NATS, which never looks into a removed entry's record as it runs. It only appends
// to a block, deletes it, or replaces it with a copy that lacks such records. At a start, though, it cuts a
// block off at the first wrong checksum. So each change is planned on disk first, and finished before a start.
type overwriter struct {
	mu        sync.Mutex
	dir       *os.Root
	summaries map[string]map[block]summary // by stream
}

// serve answers requests to overwrite, until conn is closed.
func (o *overwriter) serve(conn *nats.Conn) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	_, err = conn.Subscribe(stream.OverwriteSubject, func(msg *nats.Msg) {
		var selection stream.Selection
		err := json.Unmarshal(msg.Data, &selection)
		if err == nil {
			err = o.overwrite(context.Background(), js, selection)
		}
		var answer []byte
		if err != nil {
			answer = []byte(err.Error())
		}
		_ = msg.Respond(answer) // A caller that hears nothing asks again.
	})
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	return errors.Join(err, conn.FlushWithContext(ctx))
}

// overwrite goes on after a block that fails, so that damage to one keeps no text in the others.
func (o *overwriter) overwrite(ctx context.Context, js jetstream.JetStream, s stream.Selection) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !server.IsValidSubject(s.Filter) {
		return fmt.Errorf("%q is not a filter of subjects", s.Filter)
	}
	files, err := fs.ReadDir(o.dir.FS(), blocksOf(s.Stream))
	if err != nil {
		return err
	}
	summaries := map[block]summary{}
	for _, file := range files {
		if js.Conn().IsClosed() {
			return nats.ErrConnectionClosed
		}
		if b := block(path.Join(blocksOf(s.Stream), file.Name())); path.Ext(file.Name()) == ".blk" {
			var failure error
			summaries[b], failure = o.overwriteIn(ctx, js, s, b)
			err = errors.Join(err, unlessGone(failure))
		}
	}
	o.summaries[s.Stream] = summaries
	return errors.Join(err, unlessGone(o.dropIndex(s)))
}

// overwriteIn overwrites what one block has of a selection. It returns the block's summary, or the zero one if it must be read again.
func (o *overwriter) overwriteIn(ctx context.Context, js jetstream.JetStream, s stream.Selection, b block) (summary, error) {
	info, err := o.dir.Stat(string(b))
	if err != nil {
		return summary{}, err
	}
	if known := o.summaries[s.Stream][b]; known.rulesOut(info, s.Filter) {
		return known, nil
	}
	data, err := o.dir.ReadFile(string(b))
	if err != nil {
		return summary{}, err
	}
	removed, err := removedIn(ctx, js, s, b, data)
	if err == nil && len(removed) > 0 {
		err = o.carryOut(plan{Block: b, Seqs: removed})
	}
	if err != nil || len(unwalkable(data)) > 0 {
		return summary{}, err
	}
	return summarize(info, data), nil
}

// removedIn returns the selected entries that a block has records of, and that NATS no longer has.
func removedIn(ctx context.Context, js jetstream.JetStream, s stream.Selection, b block, data []byte) ([]uint64, error) {
	removed, understood := map[uint64]bool{}, false
	for _, r := range recordsIn(data) {
		understood = understood || b.verifies(r)
		if len(r.subject()) == 0 || r.seq() < s.From || r.seq() > s.Through || !server.SubjectMatchesFilter(string(r.subject()), s.Filter) {
			continue
		}
		found, err := stream.AskLeader(ctx, js, s.Stream, stream.Query{Seq: r.seq()})
		if err != nil {
			return nil, err
		}
		if found.Seq == 0 {
			removed[r.seq()] = true
		}
	}
	if len(removed) > 0 && !understood || mayName(unwalkable(data), s.Filter) {
		return nil, fmt.Errorf("the file %s is damaged, or is not in a form that turngate knows", b)
	}
	return slices.Sorted(maps.Keys(removed)), nil
}

// dropIndex removes NATS's index of a stream if that names a selected subject. The index
// only speeds up a start, and NATS writes a new one within minutes and when it stops.
func (o *overwriter) dropIndex(s stream.Selection) error {
	index := path.Join(blocksOf(s.Stream), "index.db")
	data, err := o.dir.ReadFile(index)
	if err != nil || !mayName(data, s.Filter) {
		return err
	}
	return o.dir.Remove(index)
}

// tidy prepares the files for a start. It finishes a plan, and removes the copies
// that a crash has left while NATS was replacing a file, which NATS itself would keep for ever.
func (o *overwriter) tidy() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	err := o.finishPlan()
	for _, pattern := range []string{"*.new", "*.tmp"} {
		copies, _ := fs.Glob(o.dir.FS(), path.Join(blocksOf("*"), pattern)) // The pattern is well formed.
		for _, name := range copies {
			err = errors.Join(err, o.dir.Remove(name))
		}
	}
	return err
}

// close waits for an overwrite that is under way.
func (o *overwriter) close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.dir.Close()
}

// unlessGone drops the error of a file that is not there, since NATS deletes files as it runs.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
