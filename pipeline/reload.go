package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/kit/backoff"
	"github.com/turngate/turngate/pipeline/internal/botfile"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

const (
	// lookEvery is how often the folder is read. Notices of change would miss network and container mounts, and the targets of links.
	lookEvery = time.Second
	// reloadPause parts the two looks of a reload that has been asked for.
	reloadPause = 100 * time.Millisecond
)

var errEmptied = errors.New("the file has become empty, as if its writer had failed; to run the bot on defaults alone, put a comment in it")

// folder is what a host knows of [Config.Bots]. It is guarded by the lock on changes.
type folder struct {
	seen    botfile.Folder // at the last look
	applied botfile.Folder
}

// startFolder starts the folder's bots, and waits until they have had their chance.
func (h *Host) startFolder(ctx context.Context) error {
	if h.config.Bots != "" {
		if err := h.follow(); err != nil {
			return err
		}
	}
	h.listed.Store(true)
	for _, s := range h.allSeats() {
		if in := s.serving.Load(); in != nil {
			if err := h.awaitTried(ctx, in); err != nil {
				return err
			}
		}
	}
	if h.running.Err() != nil {
		return ops.ErrStopping
	}
	h.started.Store(true)
	return nil
}

// awaitTried waits for an instance's first attempt to start, and then for NATS, if that was what it lacked.
func (h *Host) awaitTried(ctx context.Context, in *instance) error {
	select {
	case <-in.tried:
	case <-ctx.Done():
		return ctx.Err()
	}
	for !h.process.conn.IsConnected() && h.running.Err() == nil {
		if !backoff.Wait(ctx, lookEvery) {
			return fmt.Errorf("waiting for NATS: %w", ctx.Err())
		}
	}
	return nil
}

// follow takes the folder as it is, and then each change that has settled.
func (h *Host) follow() error {
	files, err := h.config.readBots()
	if err != nil {
		return err
	}
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.running.Err() != nil {
		return ops.ErrStopping
	}
	h.folder.seen = files
	h.apply(files)
	h.group.Go(func() error {
		warnings := rate.Sometimes{Interval: time.Minute}
		for backoff.Wait(h.running, lookEvery) {
			if err := h.look(); err != nil && h.running.Err() == nil {
				warnings.Do(func() { h.config.Logger.Warn("the bots stay as they are", "error", err) })
			}
		}
		return nil
	})
	return nil
}

// Reload reads the folder [Config.Bots] now, where a change would otherwise take up to two seconds
// to be noticed. It returns an error only if the folder cannot be read: [Host.Bots] has those of the files.
func (h *Host) Reload() error {
	if h.config.Bots == "" {
		return nil
	}
	if err := h.look(); err != nil {
		return err
	}
	time.Sleep(reloadPause)
	return h.look()
}

// look reads the folder, and applies what it has in common with the look before.
func (h *Host) look() error {
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.running.Err() != nil {
		return ops.ErrStopping
	}
	files, err := h.config.readBots()
	if err != nil {
		return err
	}
	settled := h.folder.applied.Settle(h.folder.seen, files)
	h.folder.seen = files
	if !maps.Equal(settled, h.folder.applied) {
		h.apply(settled)
	}
	return nil
}

// apply makes the bots those of the files. It judges every file, since a change to one may end its clash with another.
func (h *Host) apply(files botfile.Folder) {
	for name := range h.folder.applied {
		if _, stays := files[name]; !stays {
			h.unseat(name)
			h.config.Logger.Info("the bot's file has gone, so it stops; its data stays", "bot", name)
		}
	}
	h.process.watch.Expect(len(files))
	current := h.settings()
	changes, refused := h.config.changesIn(files, current)
	for name, p := range clashes(current, changes) {
		entries, _ := files[name].Entries() // It has been parsed before.
		refused[name] = inFile(name, linesOf(entries).locate(p))
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if config, changed := changes[name]; changed && refused[name] == nil {
			h.start(name, config)
			continue
		}
		s := h.seatFor(name)
		s.refuse(refused[name])
		h.add(s)
		if earlier, known := h.folder.applied[name]; refused[name] != nil && (!known || earlier != files[name]) {
			h.config.Logger.Error("the bot's file is wrong, so the bot stays as it was", "bot", name, "error", refused[name])
		}
	}
	h.folder.applied = files
}

// changesIn returns the settings of the files that say something new, and the errors of those that are wrong.
func (c Config) changesIn(files botfile.Folder, current map[string]Config) (changes map[string]Config, refused map[string]error) {
	changes, refused = map[string]Config{}, map[string]error{}
	for name, file := range files {
		config, err := c.fromFile(name, file)
		before, exists := current[name]
		switch {
		case err != nil:
			refused[name] = err
		case exists && config.sameVariables(before):
		case exists && strings.TrimSpace(file.Text) == "":
			refused[name] = inFile(name, errEmptied)
		default:
			changes[name] = config
		}
	}
	return changes, refused
}

func (c Config) sameVariables(other Config) bool {
	return slices.EqualFunc(slices.Collect(c.variables()), slices.Collect(other.variables()), variable.equals)
}
