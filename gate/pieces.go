package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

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
		if len(msg.Data) > limits.Piece && additions[i].at != sourceLists { // The longest list of sources still fits a message.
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

// pieceSeqs lists the sequences of a stored record's pieces.
func (r record) pieceSeqs() (seqs []uint64) {
	if r.pieces != nil {
		within := r.pieces.Before(r.seq)
		for seq := within.First; seq <= within.Last; seq++ {
			seqs = append(seqs, seq)
		}
	}
	return seqs
}
