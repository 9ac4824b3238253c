// Package chat is the words of a conversation: what people and staff say, and what a bot replies.
//
// Each is defined here once, for Go programs, for JSON and for storage. Packages ingest and responder
// name the ones that their users need, so most programs do not import this one. It imports nothing of turngate.
package chat
