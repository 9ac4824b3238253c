package admin

// A conversation moves up the list whenever it is written to, and could so pass from a later page to one that has been read.
// So all pages show the order that the log had at the first, and the cursor carries that moment beside the place.
//
// A cursor is one number that JavaScript must hold exactly, which allows 53 bits. It has only the low bits of
// each sequence, and the log's end gives the rest. So it lasts until a million entries have followed the first page.
const (
	placeBits  = 32
	momentBits = 20
	momentFlag = 1 << (placeBits + momentBits)
)

// cursor is a position in the list of conversations.
type cursor struct {
	// moment is the last entry that counts for the order.
	moment uint64
	// before is the place of the last conversation that has been listed, or 0.
	before uint64
}

// parseCursor reads a [Page.Before], given the log's last entry. A plain sequence is a place in the present order.
func parseCursor(number, end uint64) cursor {
	if number&momentFlag == 0 {
		return cursor{moment: end, before: number}
	}
	moment := lastEndingIn(number>>placeBits, momentBits, end)
	return cursor{moment: moment, before: lastEndingIn(number, placeBits, moment+1)}
}

// next returns the number for the page that follows a place, or 0 if there is no such place.
func (c cursor) next(place uint64) uint64 {
	if place == 0 {
		return 0
	}
	return momentFlag | lowBits(c.moment, momentBits)<<placeBits | lowBits(place, placeBits)
}

// lastEndingIn returns the largest number up to most whose low bits are those of low, or else most.
func lastEndingIn(low uint64, bits int, most uint64) uint64 {
	if back := lowBits(most-low, bits); back <= most {
		return most - back
	}
	return most
}

func lowBits(n uint64, bits int) uint64 { return n & (1<<bits - 1) }
