// Package responder runs turns: it waits for a pause in a conversation, calls
// a [Model] once, commits the draft if it is still fresh, and hands the
// [Reply] to each [Receiver]. A bot implements those two interfaces, and
// package pipeline does the rest.
//
// It promises, whatever crashes or freezes:
//
//   - Every stored message ends in one outcome: replied, silent, failed,
//     withdrawn, stopped or taken over.
//   - A reply covers all that was stored before it, or is marked overtaken and
//     another turn follows.
//   - A conversation's replies are first sent in order. One is sent again, under
//     the same id, only after an attempt that failed or whose result is unknown.
//
// It does not promise that a model is called once for a turn, since a draft
// may be discarded, nor a single delivery to a receiver that ignores ids.
package responder
