// Package story is the read model of a conversation's log. It is pure.
//
// The log keeps what was first written, in the order in which it arrived. A [Story] tells it as it
// now reads, in turns: each has its messages as corrected, its outcome, and its reply's delivery.
// Whoever shows a conversation, or decides something by its past, reads it here. Only a worker
// does not: package ledger gives it the state that its next turn starts from.
//
// A story knows only the entries that it was given. Package follow reads those.
package story
