package turn

import (
	"encoding/json"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/ballot"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/kv"
)

// Step is the next thing to do.
type Step interface{ isStep() }

// Read asks for the conversation's entries, starting at From. Report with [Decider.Saw].
type Read struct{ From uint64 }

// Append asks to store Record on condition that After is the last entry.
// Report with [Decider.Appended], or with [Decider.Recheck] after any error.
type Append struct {
	Record journal.Record
	After  uint64
}

// Generate asks to start a model call. Report with [Decider.Began], and later with
// [Decider.Returned]; or with [Decider.GiveUp], if the model cannot be called.
type Generate struct {
	ID      string
	Attempt int // of this draft, from 1
	// Discarded counts the turn's earlier drafts.
	Discarded int
	// History points only to the memories that the call is to be shown.
	History  []journal.Line
	Messages []ledger.Input
	Recap    *journal.Recap
	// State is the agent's own JSON.
	State json.RawMessage
	// Refusal is why the gate refused the turn's last commit.
	Refusal gate.Refusals
	// Recalled is the images, text files and PDFs of History that the prompt shows again.
	Recalled []journal.FileID
	// LeftOut is what the prompt lacks because the model has refused more. With TextOnly, the caller leaves the pending images out.
	LeftOut  journal.LeftOut
	TextOnly bool
	// Unread says that it leaves out the pending text files and PDFs.
	Unread bool
	// Spare says that History begins with lines that are there only for the model's cache.
	Spare bool
	// Cacheable says that the next turn is likely to come soon, with a prompt that begins as this one does.
	Cacheable bool
	// Speculative says that the window is still open.
	Speculative bool
	// Due is when the window closed, for a first call that waited for that.
	Due time.Time
	// Backlog says that more is pending than fits this prompt.
	Backlog bool
}

// Prepare asks to fill in the record's last decision, and then to go on as for an [Append].
type Prepare struct {
	Record journal.Prepare
	After  uint64
}

// Decide asks for a prepare's documents to be written or, with no Commit, called off. Report with [Decider.Decided].
type Decide struct {
	Ballot ballot.Ballot
	Commit *gate.Commit
}

// Transcribe asks what is said in the audio of one message. Report with [Decider.Transcribed].
type Transcribe struct{ Files []journal.FileID }

// Await asks to keep the lease until the model returns or news arrives, and at
// the longest until Until, if that is set. Without one, the words of a running call may be shown.
type Await struct{ Until time.Time }

// Verdict asks to answer the model's claim. Report with [Decider.Told].
type Verdict struct{ Fresh bool }

// Cancel asks to stop the model call. Report with [Decider.Cancelling], and then [Decider.Returned].
type Cancel struct{}

// Deliver asks to send the reply or the notice at Seq, except for the parts that
// are Done. Report with [Decider.Sent].
type Deliver struct {
	Seq     uint64
	Attempt int  // from 1
	Retry   bool // the last attempt failed
	Outcome journal.Outcome
	Done    []journal.Part
	// Waiting is the parts that have failed while another receiver gets its pieces. They are tried again after the last of those.
	Waiting []journal.Part
	// Failure is the failed turn of a notice. It is worth indexing now, since the delivery may take long.
	Failure *journal.Failure
}

// Acknowledge asks to index Failure, Wake and Queue, if there are any, and then to store
// [Decider.Count] in the counter. Report with [Decider.Acknowledged]; the messages up
// to [Decider.Settled] may then be acknowledged on the consumer.
type Acknowledge struct {
	Failure *journal.Failure
	Wake    *journal.Wake
	Queue   *Queue
	// Repeated says that the delivery may be in the index of those that are retrying, which it must leave.
	Repeated bool
}

// Debounce asks to release the lease and return when Window is due.
type Debounce struct{ Window kv.Timer }

// Postpone asks to release the lease and return at Until, for a delivery. The worker waits in memory, or parks the conversation.
type Postpone struct {
	Until time.Time
	// Receipt is that of the latest attempt.
	Receipt journal.Receipt
	Parked  journal.Parked
	// Recalled says that the reply has been parked before.
	Recalled bool
	// Behind is how many messages and says wait for the delivery to end.
	Behind int
	// Failure is the failed turn of a notice, which must be indexed before its input is acknowledged.
	Failure *journal.Failure
	// Queue is worth indexing now, since the delivery may take long. It may be nil.
	Queue *Queue
}

// Yield asks to release the lease, with work left for its next holder.
type Yield struct{}

// Restart asks to release the lease and begin again with a new decider, because entries have been erased.
type Restart struct{}

// Idle asks to release the lease: nothing that was read needs doing.
type Idle struct{}

func (Read) isStep()        {}
func (Append) isStep()      {}
func (Generate) isStep()    {}
func (Transcribe) isStep()  {}
func (Prepare) isStep()     {}
func (Decide) isStep()      {}
func (Await) isStep()       {}
func (Cancel) isStep()      {}
func (Deliver) isStep()     {}
func (Acknowledge) isStep() {}
func (Debounce) isStep()    {}
func (Postpone) isStep()    {}
func (Yield) isStep()       {}
func (Idle) isStep()        {}
func (Verdict) isStep()     {}
func (Restart) isStep()     {}
