// Package usage counts what a namespace's workers do by the quarter of an hour, and holds them to a daily budget of tokens.
//
// Each worker has a [Meter], which adds up in memory and now and then adds its sums to the day's note in the chat
// stream. So the cost does not depend on the traffic, an idle worker causes none, and a wipe of the buckets loses nothing.
//
// Nothing is counted twice. A worker that is killed loses what it had not stored: its last five seconds, and its calls
// under way. With a budget, the calls that had ended and are lost come to less than a hundredth of it.
package usage
