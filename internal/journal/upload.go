package journal

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
)

// uploadHeader holds a message's [Upload] as JSON.
const uploadHeader = "Turngate-Upload"

// Upload says where the data of a message's attachments is, if that was too large for the message itself.
//
// The data is in pieces on the document stream, so neither the consumer nor a reader of the conversation meets it.
// The pieces are stored before their message. Package sweep removes those that no message needs.
type Upload struct {
	// ID is the last token of the pieces' subject.
	ID names.Key `json:"id"`
	// Files has one for each attachment, which is empty if that came without data.
	Files []UploadedFile `json:"files"`
}

// UploadedFile is where the data of one attachment is.
type UploadedFile struct {
	Size   int      `json:"size,omitempty"`
	CRC    uint32   `json:"crc,omitempty"`
	Pieces []uint64 `json:"pieces,omitempty"` // their sequences
}

// File returns the file of the attachment at an index. Its size is 0 if u is nil, or does not hold that attachment's data.
func (u *Upload) File(index int) UploadedFile {
	if u == nil || index >= len(u.Files) {
		return UploadedFile{}
	}
	return u.Files[index]
}

// Size returns the bytes of all files, or 0 if u is nil.
func (u *Upload) Size() (bytes int) {
	if u == nil {
		return 0
	}
	for _, file := range u.Files {
		bytes += file.Size
	}
	return bytes
}

// parseUpload checks what it reads, since a producer may publish any header.
func parseUpload(header string) (*Upload, error) {
	var u Upload
	if err := json.Unmarshal([]byte(header), &u); err != nil {
		return nil, err
	}
	_, err := names.ParseKey(string(u.ID))
	isMalformed := func(file UploadedFile) bool {
		return file.Size < 0 || file.Size > limits.Upload || len(file.Pieces) != (file.Size+limits.Piece-1)/limits.Piece
	}
	if err != nil || len(u.Files) > limits.Attachments || slices.ContainsFunc(u.Files, isMalformed) {
		return nil, errors.New("the header " + uploadHeader + " describes no upload; leave it out")
	}
	return &u, nil
}

// SetApart takes the data out of a message's attachments if it is too large to stay there, and returns it by attachment.
// The message then has an upload that is still to be stored. Any other message is returned as it is, with no data.
func (m Message) SetApart() (Message, [][]byte) {
	if m.Size()-len(m.Text) <= limits.AttachmentData {
		return m, nil
	}
	contents := make([][]byte, len(m.Attachments))
	m.Upload = &Upload{ID: names.Key(rand.Text()), Files: make([]UploadedFile, len(m.Attachments))}
	m.Attachments = slices.Clone(m.Attachments)
	for i, file := range m.Attachments {
		contents[i] = file.Data
		m.Upload.Files[i].Size = len(file.Data)
		m.Attachments[i] = file.Sniffed() // A turn goes by the type alone until it has read the data.
		m.Attachments[i].Data = nil
	}
	return m, contents
}

// StoreUpload stores the data that [Message.SetApart] has returned, and notes in u where it is.
// It sends one piece at a time, so that it never fills the connection, which every conversation shares.
func (l Log) StoreUpload(ctx context.Context, key names.Key, u *Upload, contents [][]byte) error {
	for i, content := range contents {
		msgs, split := stream.Split(l.Namespace.Upload(key, u.ID), stream.Stamp(nats.Header{stream.StateHeader: {"{}"}}), content)
		u.Files[i].CRC = split.CRC
		for _, msg := range msgs {
			ack, err := stream.Publish(ctx, l.JetStream, msg)
			if err != nil {
				return err
			}
			u.Files[i].Pieces = append(u.Files[i].Pieces, ack.Sequence)
		}
	}
	return nil
}

// Uploaded selects the pieces of a conversation's upload, or with [names.Any] of all its uploads.
func (l Log) Uploaded(key, id names.Key) stream.Selection {
	return stream.Matching(l.Namespace.DocumentStream(), l.Namespace.Upload(key, id))
}

// OpenUploaded returns the data of the attachment at an index. The reader has one piece in memory at a time.
func (l Log) OpenUploaded(ctx context.Context, key names.Key, u *Upload, index int) (io.Reader, error) {
	where := l.Uploaded(key, u.ID)
	r := &uploadReader{file: u.File(index), read: func(seq uint64) ([]byte, error) {
		return stream.ReadPiece(budget.InBulk(ctx), l.JetStream, where.Stream, where.Filter, seq)
	}}
	return r, r.advance() // So that a file which has gone is an error before any of it has been passed on.
}

// uploadReader reads a file's pieces in order. It withholds the last one unless they match the checksum.
type uploadReader struct {
	file  UploadedFile // with the pieces that are left
	read  func(seq uint64) ([]byte, error)
	piece bytes.Reader
	crc   uint32
}

func (r *uploadReader) Read(p []byte) (int, error) {
	for r.piece.Len() == 0 {
		if err := r.advance(); err != nil {
			return 0, err
		}
	}
	return r.piece.Read(p)
}

func (r *uploadReader) advance() error {
	if len(r.file.Pieces) == 0 {
		return io.EOF
	}
	piece, err := r.read(r.file.Pieces[0])
	if errors.Is(err, stream.ErrPieceGone) {
		return fmt.Errorf("%w: its data is no longer stored", ErrNoFile)
	}
	if err != nil {
		return err
	}
	crc := crc32.Update(r.crc, crc32.IEEETable, piece)
	if len(r.file.Pieces) == 1 && crc != r.file.CRC {
		return stream.ErrPiecesDamaged
	}
	r.crc = crc
	r.file.Pieces = r.file.Pieces[1:]
	r.piece.Reset(piece)
	return nil
}
