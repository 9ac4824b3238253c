// Package pace decides when a worker may next call its model. A rate limit or an outage says something about the
// endpoint and not about one conversation, so all turns of a bot share one [Queue]. People go before background work,
// and within each class the oldest goes first.
//
// The queues of a process share its [Slots]. Those with the same endpoint and key also share its rate limit and its
// pauses. Each finds an outage by itself, since one bot's errors may come from its own settings. Processes share nothing.
//
// The queue finds a rate limit much as TCP finds a link's capacity. Calls go at any rate until about one in four is
// refused, and then at 8 a second. Each call that is served raises the rate: quickly up to nine tenths of the rate that
// was last refused, and by 1% a second beyond that. More than a stray refusal halves it, at most once a second. After
// half a minute without a halving, calls go at any rate again.
//
// Three rules stand beside that:
//
//   - A Retry-After stops all calls until it has passed. It is never taken for a stray refusal, and after the pause
//     calls resume at nine tenths of the rate.
//   - A turn that is limited again and again, while others are served, holds up only itself. So does a bot.
//   - Errors from two conversations, with no success between, are an outage. It is
//     probed with one call at a time, by turns that have not failed yet if there are any.
package pace
