package channel

import "strings"

// Address is where a conversation is. Each id may be any text.
type Address struct {
	Chat string
	// Account is the business's own side of the chat, on a service with [Traits.HasAccounts].
	Account string
	// Thread is empty for the chat itself.
	Thread string
}

// inChat returns the address of another chat of the same account, with the same thread.
func (a Address) inChat(chat string) Address {
	a.Chat = chat
	return a
}

// inThread returns the address of a thread of the same chat.
func (a Address) inThread(thread string) Address {
	a.Thread = thread
	return a
}

// A conversation's id is name:chat:account:thread, without an account that the service lacks, and without
// empty parts at its end. Colons in the parts are escaped with a tilde, which unlike % can be pasted into a URL.
var (
	escapePart   = strings.NewReplacer(":", "~3A", "~", "~7E").Replace
	unescapeOnce = strings.NewReplacer("~3A", ":", "~7E", "~").Replace
)

// unescapePart spares the usual id, which has no escape, the copy that a replacer would make.
func unescapePart(part string) string {
	if !strings.Contains(part, "~") {
		return part
	}
	return unescapeOnce(part)
}

func (t Traits) conversation(a Address) string {
	rest := escapePart(a.Thread)
	if t.HasAccounts {
		rest = escapePart(a.Account) + ":" + rest
	}
	return strings.TrimRight(t.Name+":"+escapePart(a.Chat)+":"+rest, ":")
}

// address parses a conversation id, and reports whether it is this channel's.
func (t Traits) address(conversation string) (a Address, ours bool) {
	rest, ours := strings.CutPrefix(conversation, t.Name+":")
	a.Chat, rest, _ = strings.Cut(rest, ":")
	if t.HasAccounts {
		a.Account, rest, _ = strings.Cut(rest, ":")
	}
	return Address{Chat: unescapePart(a.Chat), Account: unescapePart(a.Account), Thread: unescapePart(rest)}, ours && a.Chat != ""
}
