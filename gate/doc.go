// Package gate stores documents that agents share, so that none silently
// overwrites another.
//
// It promises:
//
//   - No lost update. Outside [Config.Ungated], an acknowledged write is never
//     replaced by a writer that had not seen it.
//   - Together. The writes of a [Commit] land at one moment or not at all, and
//     only while the versions that it depends on are current.
//   - Traceable. A version remembers what its commit depended on, and a read or
//     a listing says when one of those sources has changed since, however far up.
//   - An audit trail. Every version and refusal can be looked up, with who,
//     when and the tokens that were reported, until it is pruned or purged.
//
// It does not promise that a merged document makes sense.
//
// A document is one subject of a stream, and a version is an append on
// condition of that subject's last entry. So the append is also the audit
// entry, and its sequence is the version. Reservations are entries on the same
// subject, so the same condition fences a holder whose time has run out. A
// commit is one atomic batch of such appends. One compare-and-set loop, in swap.go, makes them all.
package gate
