package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// piecesHeader holds the [stream.Pieces] of a version whose body is stored apart from it.
const piecesHeader = "Turngate-Pieces"

const (
	// mostPieces is the most that one commit has. A body that is just over one piece makes two.
	mostPieces = 2 * limits.Commit / limits.Piece
	// mostPaths is how many paths a batch has room for beside those, a turn's decision, a list of sources and the entry of a large commit.
	mostPaths = stream.MostInBatch - mostPieces - 3
)

// inPieces moves each body that is too large for a message into pieces. Those come first, so the additions stay the last of their batch.
func (a archive) inPieces(additions []addition, msgs []*nats.Msg) []*nats.Msg {
	var all []*nats.Msg
	apart := map[int]stream.Pieces{}
	for i, msg := range msgs {
		if additions[i].next.makesVersion() && len(msg.Data) > limits.LargeDocument {
			split, pieces := stream.Split(a.namespace.Pieces(additions[i].at), stream.Stamp(nats.Header{stateHeader: {"{}"}}), msg.Data)
			apart[i] = pieces
			all = append(all, split...)
		}
	}
	left := uint64(len(all))
	for i, msg := range msgs {
		if pieces, isApart := apart[i]; isApart {
			pieces.Back = left + uint64(i)
			left -= pieces.Count
			header, _ := json.Marshal(pieces) // It has only numbers.
			msg.Header.Set(piecesHeader, string(header))
			msg.Data = nil
		}
	}
	return append(all, msgs...)
}

// withBody returns a version with the body that its pieces hold, or the zero record if those have been removed.
func (a archive) withBody(ctx context.Context, at names.Path, r record) (record, error) {
	if r.pieces == nil {
		return r, nil
	}
	body, err := r.pieces.Join(ctx, a.js, a.namespace.DocumentStream(), a.namespace.Pieces(at), r.seq)
	if errors.Is(err, stream.ErrPieceGone) {
		return record{}, nil
	}
	if err != nil {
		return record{}, unavailable(fmt.Errorf("version %d could not be read (%w)", r.seq, err))
	}
	r.pieces = nil
	return r.holding(body), nil
}

// firstSeq is where a stored record begins, which is at its first piece if it has any.
func (r record) firstSeq() uint64 {
	if r.pieces == nil {
		return r.seq
	}
	return r.pieces.Before(r.seq).First
}

// pieceList collects the pieces that a scan passes, and whose they are.
type pieceList struct {
	versions map[uint64]uint64 // by piece; 0 until a version has named it
	whole    uint64            // the last entry that ended a batch, or stood alone
}

func newPieceList() *pieceList { return &pieceList{versions: map[uint64]uint64{}} }

func (l *pieceList) add(piece stream.Stored) { l.versions[piece.Seq] = 0 }

// pass notes any entry that is no piece.
func (l *pieceList) pass(entry stream.Stored) {
	if stream.Unfinished(entry.Header) == 0 {
		l.whole = entry.Seq
	}
}

func (l *pieceList) claim(r record) {
	if r.pieces == nil {
		return
	}
	within := r.pieces.Before(r.seq)
	for seq := within.First; seq <= within.Last; seq++ {
		l.versions[seq] = r.seq
	}
}

// unneeded returns the pieces of spent versions, and those whose batch has ended without
// their version. A server leaves such pieces if it loses the end of its files.
func (l *pieceList) unneeded(spent []uint64) (pieces []uint64) {
	spent = slices.Sorted(slices.Values(spent))
	for piece, version := range l.versions {
		if _, isSpent := slices.BinarySearch(spent, version); isSpent || version == 0 && piece < l.whole {
			pieces = append(pieces, piece)
		}
	}
	return pieces
}
