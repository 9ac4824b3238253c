package folder

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/turngate/turngate/api"
)

const (
	// watchInterval is how often a watch looks at the folder.
	watchInterval = time.Second
	// watchQuiet keeps a watch from sending a file that is half written.
	watchQuiet = 200 * time.Millisecond
	// watchSpree is how long a pause ends a run of deletes. A slow mass delete reaches a watch a few files at a time.
	watchSpree = 10 * time.Second
)

// Watch syncs until ctx ends. It tells of each change, but of lasting trouble only once.
// It returns the first sync's error, since a wrong setting will not mend itself, and outlasts any later one.
func (f Folder) Watch(ctx context.Context, tell func(Report, error)) error {
	last, lastErr := f.Sync(ctx)
	if lastErr != nil {
		return lastErr
	}
	tell(last, nil)
	f.Mine, f.Confirmed, f.quiet = nil, false, watchQuiet
	var lastDelete time.Time
	for f.wait(ctx, last, lastErr) {
		report, err := f.syncAgain(ctx)
		if deleted := report.Count(Deleted); deleted > 0 {
			f.deletedLately += deleted
			lastDelete = time.Now()
		} else if err == nil && time.Since(lastDelete) > watchSpree {
			f.deletedLately = 0
		}
		news := err
		if ctx.Err() != nil || fmt.Sprint(err) == fmt.Sprint(lastErr) {
			news = nil
		}
		tell(report.since(last), news)
		last, lastErr = report, err
	}
	return nil
}

// syncAgain does not fill a folder that has vanished, as a first sync would.
func (f Folder) syncAgain(ctx context.Context) (Report, error) {
	if _, err := os.Stat(filepath.Join(f.Dir, indexFile)); err != nil {
		return Report{}, fmt.Errorf("%s has lost its index or is not mounted, so the watch waits for it: %w", f.Dir, err)
	}
	return f.Sync(ctx)
}

// since leaves out the trouble that an earlier report had too.
func (r Report) since(last Report) Report {
	told := map[Change]bool{}
	for _, c := range last.Changes {
		told[c] = slices.Contains([]Kind{Skipped, Outdated, Failed, Reserved, Busy, Conflict}, c.Kind)
	}
	return Report{Changes: slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return told[c] }), Commits: r.Commits}
}

// wait returns after the interval, or as soon as a document has changed since a sync. It reports whether to go on.
func (f Folder) wait(ctx context.Context, last Report, lastErr error) bool {
	pause := time.After(watchInterval)
	if lastErr == nil {
		changed, err := api.Wait.Do(ctx, f.Call, api.WaitRequest{ListRequest: last.changesAfter, Wait: watchInterval.String()})
		if err == nil && len(changed.Documents) > 0 {
			return true
		}
	}
	select {
	case <-ctx.Done():
	case <-pause:
	}
	return ctx.Err() == nil
}
