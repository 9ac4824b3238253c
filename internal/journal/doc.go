// Package journal is the conversation log: one literal subject for each
// conversation, holding its messages, outcomes and receipts in order.
//
// A read has no gaps, but may be old: any replica can answer it. An append by
// a worker names the last entry read and is refused unless that is still the
// last, which is what makes acting on an old read safe. After a refusal or a
// timeout the caller's own entry may have landed, so read back.
//
// The entries are a stored format, described in docs/storage.md.
package journal
