// Package names spells every subject, stream and bucket. No text of a user
// reaches one of them except as a [Key].
package names

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	// Default is the default namespace.
	Default = "turngate"
	// Consumer is the durable consumer that all workers share.
	Consumer = "responder"
	// Observer is the durable consumer behind EVENTS_URL. It exists only once that has been set.
	Observer = "events"
	// All stands for every key in a subscription or a stream's subjects.
	All Key = ">"
	// Any stands for every key in one token of a subject.
	Any Key = "*"
	// Leader is the lease on the jobs that one worker does for all. No conversation's key has a dot.
	Leader Key = "jobs.leader"
	// ModelStatus is a key of the timers.
	ModelStatus Key = "model.status"
	// Learned is the note of what the window has learned.
	Learned Key = "window.learned"
	// QueueBuilt is the note that says that the waits in an earlier release's data have been indexed.
	QueueBuilt Key = "queue.built"
	// Losses is the note of what storage has lost.
	Losses Key = "storage.losses"
)

// Usage is the note of the usage on a date, or with [Any] on each.
func Usage(date Key) Key { return "usage." + date }

// Buckets names a namespace's buckets.
var Buckets = []string{"counters", "timers", "leases"}

// Namespace is the prefix that lets several bots share one cluster.
type Namespace string

var validNamespace = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// ParseNamespace checks that s can begin the name of a subject, a stream and a bucket.
func ParseNamespace(s string) (Namespace, error) {
	if !validNamespace.MatchString(s) {
		return "", fmt.Errorf("%q is not a namespace; use up to 64 letters, digits, '-' and '_', starting with a letter or digit", s)
	}
	return Namespace(s), nil
}

// ChatStream holds each conversation's log.
func (n Namespace) ChatStream() string { return n.stream("CHAT") }

// ReplyStream holds the committed replies.
func (n Namespace) ReplyStream() string { return n.stream("REPLIES") }

// FailureStream is the index of failed turns and deliveries.
func (n Namespace) FailureStream() string { return n.stream("FAILURES") }

// DocumentStream holds every version of every document, every refusal, and messages' uploads.
func (n Namespace) DocumentStream() string { return n.stream("DOCS") }

// Document is the one subject of a document's versions and reservations.
func (n Namespace) Document(p Path) string { return n.subject("doc", string(p)) }

// Refusals is the subject of a document's refused writes.
func (n Namespace) Refusals(p Path) string { return n.subject("refusal", string(p)) }

// Pieces is the subject of the pieces of a document's large versions. It is no path's refusals, since no path has that first token.
func (n Namespace) Pieces(p Path) string { return n.Refusals("=piece." + p) }

// Upload is the subject of the pieces of a message's large attachments. Like [Namespace.Pieces], it is no path's refusals.
func (n Namespace) Upload(k, id Key) string { return n.Uploads() + string(k+"."+id) }

// UploadOf is the inverse of Upload.
func (n Namespace) UploadOf(subject string) (k, id Key) {
	first, second, _ := strings.Cut(strings.TrimPrefix(subject, n.Uploads()), ".")
	return Key(first), Key(second)
}

// Uploads is how the subject of every upload begins.
func (n Namespace) Uploads() string { return n.Refusals("=upload.") }

// Operation is the subject of an operation of the NATS service.
func (n Namespace) Operation(group, name string) string { return n.subject(group, name) }

// Agent is where an agent on NATS is asked for drafts.
func (n Namespace) Agent() string { return n.subject("agent", "draft") }

// Cancel is where that agent hears that a draft is no longer wanted.
func (n Namespace) Cancel(draft string) string { return n.subject("agent", "cancel."+draft) }

// Handover is where a gate announces whose turn at a document has come. No stream stores it.
func (n Namespace) Handover(p Path) string { return n.Worker("gate", "handover", string(p)) }

// CancelCall is where a worker passes on that a client has cancelled an MCP call. No stream stores it.
func (n Namespace) CancelCall(call string) string { return n.Worker("mcp", "cancel", call) }

// Held is where a worker hands out an OpenAI client's request while its caller waits. No stream stores it.
func (n Namespace) Held(digest string) string { return n.Worker("request", "held", digest) }

// Chat is the one subject of a conversation's log.
func (n Namespace) Chat(k Key) string { return n.subject("chat", string(k)) }

// ChatKey is the inverse of Chat.
func (n Namespace) ChatKey(subject string) (Key, error) {
	return ParseKey(strings.TrimPrefix(subject, n.Chat("")))
}

// Alias is the subject that makes one id stand for another conversation. It is no conversation's, since no key has a dot.
func (n Namespace) Alias(from, to Key) string { return n.Chat("alias." + from + "." + to) }

// Alarm is the subject that says when a conversation's wake-up is due. Like an alias, it is no conversation's.
func (n Namespace) Alarm(k Key) string { return n.Chat("alarm." + k) }

// Parked is the subject of the alarms of a conversation's parked reply.
func (n Namespace) Parked(k Key) string { return n.Alarm(k + ".reply") }

// Erasures is the subject of the erasures that the observer has not yet been told of. It is no conversation's either.
func (n Namespace) Erasures() string { return n.Chat("events.erasure") }

// Note is the subject of a note about the whole namespace, or with [All] of every note. It is no conversation's either.
func (n Namespace) Note(name Key) string { return n.Chat("note." + name) }

// Reply is the subject of a conversation's replies.
func (n Namespace) Reply(k Key) string { return n.subject("reply", string(k)) }

// Failure is the subject of the failure of the outcome at seq. Both may be "*".
func (n Namespace) Failure(k Key, seq string) string { return n.subject("failed", string(k)+"."+seq) }

// FailureOf is the inverse of Failure. The sequence is 0 if the subject does not end in one.
func (n Namespace) FailureOf(subject string) (Key, uint64) {
	key, last, _ := strings.Cut(strings.TrimPrefix(subject, n.subject("failed", "")), ".")
	seq, _ := strconv.ParseUint(last, 10, 64)
	return Key(key), seq
}

// Event is the subject of a conversation's live events.
func (n Namespace) Event(k Key) string { return n.subject("event", string(k)) }

// Worker is a subject on which workers talk to each other.
func (n Namespace) Worker(tokens ...string) string {
	return n.subject("worker", strings.Join(tokens, "."))
}

// Bucket is the full name of a KV bucket.
func (n Namespace) Bucket(name string) string { return string(n) + "_" + name }

// BucketStream is the stream behind a KV bucket.
func (n Namespace) BucketStream(name string) string { return "KV_" + n.Bucket(name) }

// BucketKey is the subject behind a key of a KV bucket.
func (n Namespace) BucketKey(name string, k Key) string {
	return "$KV." + n.Bucket(name) + "." + string(k)
}

// Retrying is the subject, among the counters, that says that a conversation's reply waits for another attempt.
func (n Namespace) Retrying(k Key) string { return n.BucketKey("counters", "retrying."+k) }

func (n Namespace) stream(name string) string { return strings.ToUpper(string(n)) + "_" + name }

func (n Namespace) subject(kind, rest string) string { return string(n) + "." + kind + "." + rest }
