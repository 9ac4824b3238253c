// Package ballot is what a turn tells the gate in their two-phase commit. The turn prepares in its
// conversation's log, the gate decides in the document stream, and the turn then records that decision.
package ballot

import "time"

// Ballot asks for the decision on a prepare.
type Ballot struct {
	// Conversation is its key, and Prepare the id of the prepare.
	Conversation, Prepare string
	// Decided is the sequence of the conversation's last decision before the prepare. It fences the new one.
	Decided uint64
	// Turn is the turn's id, and First and Last are its oldest and its newest message.
	Turn        string
	First, Last Mark
}

// Mark identifies a message. It needs the time, because a log that is restored from a backup uses sequences again.
type Mark struct {
	Seq uint64    `json:"seq"`
	At  time.Time `json:"at"`
}

// Reaches reports whether other is the same message as m, or an earlier one of the same log.
func (m Mark) Reaches(other Mark) bool { return other.Seq <= m.Seq && !other.At.After(m.At) }
