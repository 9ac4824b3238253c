package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/names"
)

// mostRounds is how often one sync plans, if files or documents keep changing under it.
const mostRounds = 30

// Folder is a folder, and the documents that it is synced with.
type Folder struct {
	Dir string
	// Prefix may be nil for that of the last sync, or else for all documents.
	Prefix *string
	Call   api.Caller
	Agent  string
	// Mine lists files and folders, relative to Dir, whose changes are sent as they are, whatever the server has.
	Mine []string
	// Confirmed lets a sync go ahead that looks like an accident, such as a mass delete or another git branch.
	Confirmed bool

	// quiet is how long a file must have been left alone before it is sent.
	quiet time.Duration
	// deletedLately is how many documents a watch has just deleted.
	deletedLately int
}

// syncer carries out one sync or one status.
type syncer struct {
	Folder
	disk *disk
	// writerOf is the disk's, unless a test stands in for a system that cannot tell.
	writerOf func(name string) writer
	index    *index
	unsaved  bool
	// through is the server's moment of the last listing.
	through uint64
	commits []Commit

	// These come from the last scan and plan.
	tree      *tree
	scanned   int64    // the file system's time before the scan, or 0
	leftOut   []Change // the documents that must not be pulled
	undecided bool     // a document changed while it was read, so its path has no step yet

	// These are by key, and last for all rounds.
	changes   map[string]Change
	refused   map[string]*gate.Refusal
	stuck     map[string]Change // the folder could not be changed
	done      map[string]bool   // no more is sent in this sync
	appeared  map[string]bool   // a pull has found a file that the scan had not
	placed    map[string]stamp  // a pull has written the file since the last scan
	takesBack map[string]bool   // the file was refused because it lacks what a pull brought
}

func (f Folder) open() (*syncer, error) {
	if outer := syncedAround(f.Dir); outer != "" && f.Prefix == nil {
		return nil, fmt.Errorf("%s is inside the synced folder %s; name that folder instead, or give this one a prefix of its own", f.Dir, outer)
	}
	root, err := os.OpenRoot(f.Dir)
	d := &disk{Root: root}
	return &syncer{
		Folder: f, disk: d, writerOf: d.writerOf, changes: map[string]Change{}, refused: map[string]*gate.Refusal{},
		stuck: map[string]Change{}, done: map[string]bool{}, appeared: map[string]bool{},
		placed: map[string]stamp{}, takesBack: map[string]bool{},
	}, err
}

// syncedAround returns the synced folder that holds one which has no index itself, or "".
// A first sync of the inner one would pull all documents into it, and the outer one would send them again.
func syncedAround(dir string) string {
	inner, _ := filepath.Abs(dir)
	for outer := inner; ; outer = filepath.Dir(outer) {
		_, err := os.Stat(filepath.Join(outer, indexFile))
		switch {
		case err == nil && outer != inner:
			return outer
		case err == nil || outer == filepath.Dir(outer):
			return ""
		}
	}
}

// Status reports what a sync would do, and changes nothing.
func (f Folder) Status(ctx context.Context) (Report, error) {
	s, err := f.open()
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = s.disk.Close() }()
	if err := s.begin(ctx); err != nil {
		return Report{}, err
	}
	steps, err := s.plan(ctx)
	report := s.summary(steps)
	report.Objection = s.objection(steps)
	return report, err
}

// Sync brings the folder and the documents into agreement as far as it can. It creates a folder that is missing.
// Trouble with single paths is in the report, which after an error still has what was done.
func (f Folder) Sync(ctx context.Context) (Report, error) {
	if err := os.MkdirAll(f.Dir, 0o777); err != nil {
		return Report{}, err
	}
	s, err := f.open()
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = s.disk.Close() }()
	return s.sync(ctx)
}

func (s *syncer) sync(ctx context.Context) (Report, error) {
	lock, err := s.disk.lock(ctx)
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = lock.Unlock() }()
	if s.scanned, err = s.disk.now(); err != nil {
		return Report{}, err
	}
	if err := s.begin(ctx); err != nil {
		return Report{}, err
	}
	remaining, err := s.run(ctx)
	if err == nil {
		err = s.finish(ctx)
	}
	report := s.summary(remaining)
	report.Changes = slices.DeleteFunc(report.Changes, func(c Change) bool { return c.Kind == Ignored })
	report.changesAfter = api.ListRequest{Prefix: s.index.Prefix, Since: s.through, Limit: 1}
	return report, err
}

func (s *syncer) finish(ctx context.Context) error {
	needsSweep := s.unsaved
	if err := s.postNotices(ctx); err != nil || !needsSweep && !s.unsaved {
		return err
	}
	if err := s.save(); err != nil {
		return err
	}
	return s.disk.sweep(s.index)
}

// begin reads the index and lists the documents while it scans the folder.
func (s *syncer) begin(ctx context.Context) error {
	var scan errgroup.Group
	scan.Go(func() (err error) {
		s.tree, err = s.disk.scan()
		return err
	})
	err := s.loadIndex()
	if err == nil {
		s.noteArrivals()
		err = s.refresh(ctx)
	}
	if err := cmp.Or(err, scan.Wait()); err != nil {
		return err
	}
	s.withhold(nil)
	maps.DeleteFunc(s.index.Rescued, func(copyKey, _ string) bool { return !s.tree.copies[copyKey] })
	return s.checkMine()
}

func (s *syncer) loadIndex() (err error) {
	if s.index, err = s.disk.load(); errors.Is(err, errDamaged) {
		return s.startAfresh(err.Error())
	} else if err != nil {
		return fmt.Errorf("%s cannot be synced: %w", s.Dir, err)
	}
	prefix, err := s.wantedPrefix()
	if s.index == nil {
		s.index, s.unsaved = newIndex(prefix), true
	}
	if err == nil && s.Prefix != nil && prefix != s.index.Prefix {
		return s.startAfresh(fmt.Sprintf("it belongs to the prefix %q, and not to %q; leave the prefix out", s.index.Prefix, prefix))
	}
	return err
}

// wantedPrefix ends the prefix with a slash, so that "app" does not take in "apple/".
func (f Folder) wantedPrefix() (string, error) {
	if f.Prefix == nil || *f.Prefix == "" || *f.Prefix == "/" {
		return "", nil
	}
	folder := strings.TrimSuffix(*f.Prefix, "/")
	_, err := names.PathOf(folder)
	return folder + "/", err
}

func (f Folder) startAfresh(cause string) error {
	return fmt.Errorf("%s was not synced, because %s. To start afresh, remove %s and sync with the prefix that you want. "+
		"A first sync deletes nothing, and sends every file that the server lacks",
		f.Dir, cause, f.statePath())
}

func (f Folder) statePath() string { return filepath.Join(f.Dir, stateDir) }

func (s *syncer) save() error {
	s.unsaved = false
	return s.disk.save(s.index)
}

// run plans and acts until nothing is left to do, and returns the steps that it could not take.
func (s *syncer) run(ctx context.Context) ([]step, error) {
	if err := s.rescueWrites(); err != nil {
		return nil, err
	}
	if err := s.resume(ctx); err != nil {
		return nil, err
	}
	for range mostRounds {
		steps, err := s.plan(ctx)
		if err != nil {
			return nil, err
		}
		if acted, err := s.act(ctx, steps); err != nil {
			return nil, err
		} else if !acted {
			return only(steps, func(a action) bool { return !a.writes() }), nil
		}
		if s.scanned, err = s.disk.now(); err != nil {
			return nil, err
		}
		before := s.tree
		if s.tree, err = s.disk.scan(); err != nil {
			return nil, err
		}
		s.withhold(before)
	}
	return nil, errors.Join(fmt.Errorf("%s or its documents kept changing during the sync; sync again", s.Dir), s.save())
}

// act changes the folder if the plan calls for that, and otherwise commits. So all that is sent goes together.
func (s *syncer) act(ctx context.Context, steps []step) (acted bool, _ error) {
	if objection := s.objection(steps); objection != "" {
		return false, fmt.Errorf("%s was not synced, because %s", s.Dir, objection)
	}
	s.acceptReflogs()
	arriving := slices.DeleteFunc(only(steps, action.changesFolder), func(next step) bool { return s.stuck[next.key] != Change{} })
	if len(arriving) > 0 {
		return true, s.changeFolder(ctx, arriving)
	}
	writes := slices.DeleteFunc(only(steps, action.writes), s.mustWait)
	if len(writes) == 0 || s.undecided {
		return s.undecided, nil
	}
	if err := s.push(ctx, writes); err != nil {
		return true, err
	}
	return true, s.refresh(ctx)
}

// mustWait reports whether a write is left to the next sync.
func (s *syncer) mustWait(next step) bool {
	changed := next.file.stamp.Changed
	if next.action == deleteDocument {
		changed = s.tree.changedAround(next.key)
	}
	return s.done[next.key] || time.Duration(s.scanned-changed).Abs() < s.quiet
}
