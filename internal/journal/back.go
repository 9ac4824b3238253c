package journal

import (
	"context"
	"fmt"
	"slices"

	"github.com/turngate/turngate/internal/names"
)

// singleSteps is how many entries a search takes one by one. Most end within those, and so read nothing in vain.
const singleSteps = 8

// LastThrough returns the entry that was a conversation's last when the stream ended at seq. Its body is nil if there was none.
func (r *Reader) LastThrough(ctx context.Context, key names.Key, seq uint64) (last Entry, err error) {
	page, err := r.lastThrough(ctx, key, seq)
	if len(page.Entries) > 0 {
		last = page.Entries[0]
	}
	for err == nil { // The replica that has answered may be behind.
		var next Entry
		if next, err = r.log.Next(ctx, key, last.Seq); next.Seq == 0 || next.Seq > seq {
			break
		}
		last = next
	}
	return last, err
}

// findStart goes back from last until start names a sequence. It may ask a replica that is behind, which only makes the start an earlier one.
//
// NATS steps back only one entry for a request. So a long search reads stretches of the stream
// forwards, each twice as long as the one before, and a shorter one if that had too much.
func (r *Reader) findStart(ctx context.Context, key names.Key, last uint64, start func(Entry) uint64) (uint64, error) {
	end, seen := last, 0
	var length uint64
	for last > 0 {
		entries, fits, err := r.stepBack(ctx, key, last, length, min(4*seen, pageEntries))
		if err != nil || len(entries) == 0 {
			return 1, err
		}
		for _, entry := range slices.Backward(entries) {
			if seq := start(entry); seq > 0 {
				return seq, nil
			}
		}
		last = entries[0].Seq - 1
		seen += len(entries)
		switch {
		case seen == singleSteps:
			length = end - last
		case fits:
			length = min(2*length, last)
		default:
			length = max(length/4, 1)
		}
	}
	return 1, nil
}

// stepBack returns a conversation's entries in the stretch of some length that ends at last. If it has none
// there, or more than fit a page of that many, stepBack returns only the last entry up to last.
func (r *Reader) stepBack(ctx context.Context, key names.Key, last, length uint64, most int) (_ []Entry, fits bool, _ error) {
	fits = true
	if length > 0 {
		first := last - min(length, last) + 1
		page, err := r.read(ctx, key, fmt.Appendf(nil, `{"seq":%d,"next_by_subj":"%s","batch":%d,"max_bytes":%d}`, first, r.log.Namespace.Chat(key), most, pageBytes))
		if err != nil {
			return nil, false, err
		}
		fits = !page.More || slices.ContainsFunc(page.Entries, func(entry Entry) bool { return entry.Seq >= last })
		if within := slices.DeleteFunc(page.Entries, func(entry Entry) bool { return entry.Seq > last }); fits && len(within) > 0 {
			return within, true, nil
		}
	}
	page, err := r.lastThrough(ctx, key, last)
	return page.Entries, fits, err
}
