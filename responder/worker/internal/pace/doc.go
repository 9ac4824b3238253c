// Package pace decides when a worker may next call its model. A rate limit or an
// outage says something about the endpoint and not about one conversation, so
// all turns of a worker share one [Queue].
//
//   - A rate limit halves the rate of calls, once for a round of refusals, and success raises it again.
//   - A Retry-After stops all calls until it has passed.
//   - A turn that is limited again while others are served and not limited holds up only itself.
//   - Errors from two conversations, with no success between, are an outage. It is
//     probed with one call at a time, by turns that have not failed yet if there are any.
//
// Otherwise the oldest turn goes first. Workers do not share a pace.
package pace
