package httpapi

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// parameter is a part of a request outside its body. A route lists those that it takes,
// and reading them, naming any others as ignored and the OpenAPI document all follow from that list.
type parameter struct {
	place place
	name  string
	// field is its name in an operation's JSON, if it has one.
	field string
	kind  kind
	about string
}

// The places and kinds have OpenAPI's names.
type (
	place string
	kind  string
)

const (
	inPath   place = "path"
	inQuery  place = "query"
	inHeader place = "header"

	aString  kind = "string"
	aNumber  kind = "integer"
	aBoolean kind = "boolean"
)

func query(name string, k kind, about string) parameter {
	return parameter{inQuery, name, name, k, about}
}

var (
	afterQuery    = query("after", aString, "The next of the page before.")
	answerQuery   = query("answer", aBoolean, "Let the bot answer the messages that a pause has kept from it.")
	beforeQuery   = query("before", aNumber, "The next of the page before.")
	containsQuery = query("contains", aString, "Only paths that have this text, in any case.")
	cursorQuery   = query("last_event_id", aNumber, "As Last-Event-ID, for a new EventSource.")
	staleQuery    = query("stale", aBoolean, "List only the documents whose sources have changed.")
	daysQuery     = query("days", aNumber, "In place of since, so many days in the bot's time zone, of which today is the last.")
	deletedQuery  = query("deleted", aBoolean, "Also list deleted documents.")
	forQuery      = query("for", aString, "How long, such as 30m. By default until it is resumed.")
	fromQuery     = query("from", aNumber, "The older version. By default the one before to.")
	globQuery     = query("glob", aString, "Only paths that match, such as *.md or src/**/*.go.")
	holderQuery   = query("holder", aString, "The id of the reservation to break. By default whichever holds the document.")
	limitQuery    = query("limit", aNumber, "How many rows, from 1 to 500. By default 100.")
	mergeQuery    = query("merge", aBoolean, "Merge with what has changed since If-Match, if that is safe.")
	prefixQuery   = query("prefix", aString, "Only paths that begin so.")
	searchQuery   = query("search", aString, "Any part of an id, a name or a phone number. Case, accents and spaces do not matter.")
	sinceQuery    = query("since", aString, "How far back, such as 24h.")
	stateQuery    = query("state", aString, "waiting, retrying, failed, paused, pending or idle.")
	toQuery       = query("to", aNumber, "The newer version. By default the current one.")
	redirectQuery = query("redirect", aBoolean, "With false, a file that was sent by URL gives a 204 with its Location, which a page can read.")
	tokenQuery    = query("token", aString, "The conversation's token, for an EventSource, which cannot send a header.")
	ttlQuery      = query("ttl", aString, "How long to hold it. By default 5m.")
	turnsQuery    = query("turns", aNumber, "How many whole turns, in place of limit. Of a reply's attempts, only the first and the last two are given.")
	uncutQuery    = query("uncut", aBoolean, "Give the whole diff, however long.")
	versionQuery  = query("version", aNumber, "An earlier version.")
	waitQuery     = query("wait", aString, "How long to wait for it, such as 30s.")

	agentHeader        = parameter{inHeader, api.AgentHeader, "", aString, "The writer's name, for the audit trail."}
	conversationHeader = parameter{inHeader, "Turngate-Conversation", "", aString, "The conversation. By default the request's user."}
	cursorHeader       = parameter{inHeader, "Last-Event-ID", "", aNumber, "The id of the last event that has arrived."}
	ifMatchHeader      = guarding(ops.Base, aString, "The ETag of the version that the write was computed from.")
	ifNoneMatchHeader  = guarding(ops.Absence, aString, "* to create; on a read, an ETag that is held already.")
	idempotencyHeader  = guarding(ops.IdempotencyKey, aString, "Makes it safe to send this same write again.")
	tokensHeader       = guarding(ops.Tokens, aNumber, "What the write cost.")
	reservationHeader  = guarding(ops.Reservation, aString, "The token of a reservation.")

	// wildcards are taken by each route whose pattern names them.
	wildcards = []parameter{
		{inPath, "id", "conversation", aString, "The conversation: any UTF-8 text of up to 256 bytes."},
		{inPath, "message", "id", aString, "The message's id."},
		{inPath, "file", "", aString, "The id of an attachment, as a turn gives it."},
		{inPath, "draft", "draft", aString, "The draft that the agent was asked for."},
		{inPath, "seq", "seq", aNumber, "The failure's seq."},
		{inPath, "path", "path", aString, "The document. Its slashes need no encoding."},
	}
)

func guarding(s ops.Safeguard, k kind, about string) parameter {
	return parameter{inHeader, s.Header, s.Field, k, about}
}

func wildcardsIn(pattern string) []parameter {
	return slices.DeleteFunc(slices.Clone(wildcards), func(p parameter) bool {
		return !strings.Contains(pattern, "{"+p.name+"}") && !strings.Contains(pattern, "{"+p.name+"...}")
	})
}

// String names the parameter in a sentence.
func (p parameter) String() string {
	if p.place == inHeader {
		return fmt.Sprintf("the header %q", p.name)
	}
	return fmt.Sprintf("the %s parameter %q", p.place, p.name)
}

// values returns all that a request gives for the parameter.
func (p parameter) values(r *http.Request) []string {
	switch p.place {
	case inPath:
		return []string{r.PathValue(p.name)}
	case inQuery:
		if r.URL.RawQuery == "" {
			return nil
		}
		return r.URL.Query()[p.name]
	default:
		return r.Header.Values(p.name)
	}
}

// lookup returns the first value, and whether there is one.
func (p parameter) lookup(r *http.Request) (text string, given bool) {
	if values := p.values(r); len(values) > 0 {
		return values[0], true
	}
	return "", false
}

// text returns "" if the parameter is not given.
func (p parameter) text(r *http.Request) string {
	text, _ := p.lookup(r)
	return text
}

// number returns 0 if the parameter is not given.
func (p parameter) number(r *http.Request) (uint64, error) {
	text, given := p.lookup(r)
	n, err := strconv.ParseUint(text, 10, 63)
	if given && (err != nil || n == 0) {
		return 0, p.wrong(text, "give a whole number above 0")
	}
	return n, nil
}

// flag returns false if the parameter is not given.
func (p parameter) flag(r *http.Request) (bool, error) {
	text, given := p.lookup(r)
	on, err := strconv.ParseBool(text)
	if given && err != nil {
		return false, p.wrong(text, "give true or false")
	}
	return on, nil
}

// addTo sets the parameter's field in a JSON object, if the request gives it. It overrides a field of the same name.
func (p parameter) addTo(object []byte, r *http.Request) ([]byte, error) {
	text, given := p.lookup(r)
	switch {
	case p.field == "" || !given:
		return object, nil
	case p.kind == aNumber:
		n, err := p.number(r)
		return jsontext.WithMember(object, p.field, n), err
	case p.kind == aBoolean:
		on, err := p.flag(r)
		return jsontext.WithMember(object, p.field, on), err
	case text == "":
		return object, nil
	case !utf8.ValidString(text):
		return nil, p.wrong(text, "encode it as UTF-8")
	default:
		return jsontext.WithMember(object, p.field, text), nil
	}
}

func (p parameter) wrong(text, advice string) error {
	return api.BadRequest("%s is %.40q; %s", p.name, text, advice)
}
