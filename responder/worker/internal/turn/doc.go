// Package turn decides what a conversation needs next. It has no network and
// no clock: [Decider.Next] returns a [Step], the caller carries it out, and
// reports what happened through the method that the step names.
//
// Whatever the caller's crashes, freezes and old reads, the steps keep these
// promises, provided that an [Append] is conditional:
//
//   - A message is covered by one outcome, and acknowledged only after that
//     outcome's delivery has ended.
//   - An outcome covers every message stored before it, or is marked overtaken.
//   - A turn whose claim is stored is not generated again.
//   - Replies are first sent in order, and every send follows an append by the
//     same caller, which proves that no receipt was missed.
package turn
