package gate

import (
	"context"
	"fmt"

	"github.com/turngate/turngate/internal/stream"
)

// Purge removes all of a path's versions, reservations and refusals, and has NATS overwrite them.
// It needs no base, and ignores a reservation. A path that has nothing stored is no error.
//
// The document ends at one moment, early in the call. A write that lands before it is purged. One
// after it finds no document, and may create a new one, which is kept. After an error, earlier
// versions may still be stored, so call it again.
func (g *Gate) Purge(ctx context.Context, path string) error {
	at, err := locate(path)
	if err != nil {
		return err
	}
	// An empty record says that there is no document. As the last entry, it fails the
	// condition of every write that was computed from what any gate has read or cached.
	c, err := g.commit(ctx, at, "", func(record) (record, error) { return record{}, nil })
	if err != nil {
		return err
	}
	// The empty record goes after all that it hides, so no version is ever the last entry again.
	for _, subject := range g.archive.trail(at) {
		if err := stream.EraseRange(ctx, g.archive.js, g.archive.namespace.DocumentStream(), subject, 1, c.stored.seq); err != nil {
			return unavailable(fmt.Errorf("%s is gone, but not all that was stored of it has been erased (%w)", path, err))
		}
	}
	return nil
}
