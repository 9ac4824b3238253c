// Package responder is what a bot is written against. A [Model] answers a [Turn], and each
// [Receiver] gets the [Reply]. Package pipeline runs them, and nothing here runs by itself.
//
// Whatever crashes or freezes, turngate promises:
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
