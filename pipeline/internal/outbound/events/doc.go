// Package events tells an observer what happens in conversations. It follows the chat stream
// with a durable consumer of its own, so no turn waits for it.
//
// Each event is posted at least once, and only after the conversation's earlier ones have been
// taken. An event is retried until the observer takes it or answers 410, or its entry is removed.
// The words of a message that has since been deleted are not posted, nor is anything from before an erase.
//
// The consumer stops once MaxAckPending entries wait. So when half as many do, a conversation that is being
// retried, or that has most of them, is parked: a stored bookmark stands for all its entries until it has caught up.
//
// It does not promise that no event is repeated, nor any order between conversations.
// One [Relay] may run at a time in a namespace, and the caller sees to that.
package events
