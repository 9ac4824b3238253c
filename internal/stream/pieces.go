package stream

import (
	"context"
	"errors"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/limits"
)

// piecesInFlight is how many pieces one read has asked for and not yet received.
const piecesInFlight = 4

var (
	// ErrPieceGone means that part of a body has been removed from the stream.
	ErrPieceGone = errors.New("a piece of the entry is no longer stored")
	// ErrPiecesDamaged means that pieces do not make up the body that was stored.
	ErrPiecesDamaged = errors.New("the pieces of the entry do not match its checksum")
)

// Pieces says where the body of an entry is, if that was too large for one message. It is a stored format, described in docs/storage.md.
//
// The pieces stand next to each other in the same atomic batch as their entry, and before it. So a write
// that fails stores none of them, and whoever sees the entry can read them all.
type Pieces struct {
	// Back is how many sequences before the entry the first piece stands.
	Back  uint64 `json:"back"`
	Count uint64 `json:"count"`
	// CRC is the CRC-32 of the whole body.
	CRC uint32 `json:"crc"`
}

// Split cuts a body into messages for a batch. The caller sets Back, once it has laid the batch out.
func Split(subject string, header nats.Header, body []byte) ([]*nats.Msg, Pieces) {
	var msgs []*nats.Msg
	for piece := range slices.Chunk(body, limits.Piece) {
		msgs = append(msgs, &nats.Msg{Subject: subject, Header: header, Data: piece})
	}
	return msgs, Pieces{Count: uint64(len(msgs)), CRC: crc32.ChecksumIEEE(body)}
}

// Before returns the sequences of the pieces of the entry at seq.
func (p Pieces) Before(seq uint64) Range {
	first := seq - min(p.Back, seq-1)
	return Range{First: first, Last: first + min(p.Count, seq-first, MostInBatch) - 1}
}

// Join reads the body of the entry at seq, whose pieces are on a subject.
func (p Pieces) Join(ctx context.Context, js jetstream.JetStream, stream, subject string, seq uint64) (string, error) {
	within := p.Before(seq)
	pieces := make([][]byte, within.Last+1-within.First)
	group, ctx := errgroup.WithContext(budget.InBulk(ctx))
	group.SetLimit(piecesInFlight)
	for i := range pieces {
		group.Go(func() (err error) {
			pieces[i], err = ReadPiece(ctx, js, stream, subject, within.First+uint64(i))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	var body strings.Builder
	body.Grow(len(pieces) * limits.Piece)
	var crc uint32
	for _, piece := range pieces {
		body.Write(piece)
		crc = crc32.Update(crc, crc32.IEEETable, piece)
	}
	if crc != p.CRC {
		return "", ErrPiecesDamaged
	}
	return body.String(), nil
}

// ReadPiece returns the piece at seq, or [ErrPieceGone]. It asks any replica, since a piece never
// changes and that answer needs no decoding. Only the leader can say that it is gone.
func ReadPiece(ctx context.Context, js jetstream.JetStream, stream, subject string, seq uint64) ([]byte, error) {
	msg, err := AskAny(ctx, js, "DIRECT.GET."+stream, []byte(`{"seq":`+strconv.FormatUint(seq, 10)+`}`))
	if err == nil && msg.Header.Get(jetstream.SubjectHeader) == subject {
		return msg.Data, nil
	}
	stored, err := AskLeader(ctx, js, stream, Query{Seq: seq})
	if err == nil && stored.Subject != subject {
		err = ErrPieceGone
	}
	return stored.Data, err
}
