package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// Config is a gate's settings. Its zero value works.
type Config struct {
	// Namespace defaults to "turngate".
	Namespace string
	// Ungated lists the path prefixes where a write needs no base.
	Ungated []string
	// Now is the clock of reservations and of the audit trail. It defaults to [time.Now].
	Now func() time.Time
	// Admit, if set, is asked before more bytes are stored. Its error fails the write.
	Admit func(bytes int) error
	// Fits, if set, is also asked before a large commit of several documents, and should measure the storage afresh. Its error fails the commit.
	Fits func(ctx context.Context, bytes int) error
	// Observe, if set, gets each entry that this gate adds to the audit trail.
	Observe func(Entry)
}

// Gate reads and writes the documents of one namespace. It is safe for
// concurrent use, and any number may share the same documents.
type Gate struct {
	config  Config
	archive archive
	sending chan struct{} // has a value while a large batch is on its way
	heads   *heads
	index   *index
	watches watches
	marks   atomic.Pointer[seenMarks]
}

// New returns a gate for a program that runs no pipeline of its own. The stream
// must exist, which it does once a pipeline has started in the namespace.
func New(js jetstream.JetStream, config Config) (*Gate, error) {
	namespace, err := names.ParseNamespace(cmp.Or(config.Namespace, names.Default))
	if err != nil {
		return nil, err
	}
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.Admit == nil {
		config.Admit = func(int) error { return nil }
	}
	if config.Observe == nil {
		config.Observe = func(Entry) {}
	}
	if stream.ShareOf(js) == nil {
		js = &stream.Budgeted{JetStream: js, Share: budget.Alone()}
	}
	share := stream.ShareOf(js)
	return &Gate{
		config:  config,
		archive: archive{js: js, namespace: namespace, share: share},
		sending: make(chan struct{}, 1),
		heads:   newHeads(share.Caches()),
		index:   newIndex(),
		watches: watches{open: map[names.Path]*watch{}},
	}, nil
}

func (g *Gate) now() time.Time { return g.config.Now().UTC() }

func (g *Gate) ungated(path string) bool {
	return slices.ContainsFunc(g.config.Ungated, func(prefix string) bool { return prefix != "" && strings.HasPrefix(path, prefix) })
}

// Get returns the current version. A path is UTF-8 segments separated by "/".
func (g *Gate) Get(ctx context.Context, path string) (Document, error) {
	doc, err := g.locate(ctx, path)
	if err != nil {
		return Document{}, err
	}
	head, err := g.readWhole(ctx, doc.at)
	switch {
	case err != nil:
		return Document{}, err
	case head.Latest.MovedTo != "":
		return Document{}, fmt.Errorf("%w: %s was moved to %s%s; read that", ErrNotFound, path, head.Latest.MovedTo, by(head.Latest.Agent))
	case head.Latest.Operation == OpDelete:
		return Document{}, fmt.Errorf("%w: %s was deleted%s; create it again, or read version %d", ErrNotFound, path, by(head.Latest.Agent), head.Latest.Previous)
	case !head.exists():
		return Document{}, fmt.Errorf("%w: there is no document %s; create it", ErrNotFound, path)
	}
	return g.asRead(ctx, head, doc.path)
}

// GetVersion returns any version that is kept, also of a document that has since been deleted or moved to this path.
func (g *Gate) GetVersion(ctx context.Context, path string, version uint64) (Document, error) {
	found, err := g.readVersion(ctx, path, version)
	if err == nil && !found.exists() {
		err = fmt.Errorf("%w: version %d of %s is its deletion; read version %d", ErrNotFound, version, path, found.Latest.Previous)
	}
	if err != nil {
		return Document{}, err
	}
	return g.asRead(ctx, found, path)
}

func (g *Gate) readVersion(ctx context.Context, path string, version uint64) (record, error) {
	doc, err := g.locate(ctx, path)
	if err != nil {
		return record{}, err
	}
	found, err := g.archive.wholeVersion(ctx, doc.at, version, g.heads.guess(doc.at))
	if err == nil && found.seq == 0 {
		found, err = g.formerVersion(ctx, doc.at, version)
	}
	if err == nil && found.seq == 0 {
		err = errNoVersion(path, version)
	}
	return found, err
}

func errNoVersion(path string, version uint64) error {
	return fmt.Errorf("%w: %s has no version %d; its log lists those that RETENTION has kept", ErrNotFound, path, version)
}

// readWhole returns a document's last record, with the content of its latest version.
func (g *Gate) readWhole(ctx context.Context, at names.Path) (record, error) {
	head, err := g.archive.head(ctx, at)
	if err == nil {
		head, err = g.archive.withContent(ctx, at, head, g.heads.guess(at))
	}
	if err == nil {
		g.heads.remember(at, head)
	}
	return head, err
}

// readHead returns a document's last record, which may lack its content.
func (g *Gate) readHead(ctx context.Context, at names.Path) (record, error) {
	head, err := g.archive.head(ctx, at)
	if err == nil {
		g.heads.remember(at, head)
	}
	return head, err
}
