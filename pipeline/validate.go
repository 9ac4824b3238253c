package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/pipeline/internal/outbound/webhook"
	"github.com/turngate/turngate/pipeline/internal/serve/browser"
)

const (
	maxReplicas  = 5 // NATS's own limit
	maxStorageMB = 1 << 30
	minLeaseTTL  = 500 * time.Millisecond
	minDedupe    = 100 * time.Millisecond // NATS's own limit
)

// validate names every setting that is wrong, and how to mend it.
func (c Config) validate() error {
	var all []error
	for _, p := range c.problems() {
		all = append(all, p)
	}
	return errors.Join(all...)
}

// problem is what is wrong with a setting, which is named without its prefix.
type problem struct {
	name string
	err  error
}

func (p problem) Error() string { return envPrefix + p.name + ": " + p.err.Error() }
func (p problem) Unwrap() error { return p.err }

func (c Config) problems() (problems []problem) {
	check := func(name string, err error) {
		if err != nil {
			problems = append(problems, problem{name, err})
		}
	}
	check("HTTP_ADDR", checkListener(c.HTTPAddr, c.Token))
	check("TOKEN", checkSecret(c.Token))
	if c.StaffToken != "" {
		check("STAFF_TOKEN", cmp.Or(
			checkSecret(c.StaffToken),
			want(c.Token != "", "without TURNGATE_TOKEN everyone may do everything; set that too"),
			want(c.StaffToken != c.Token, "it is the same as TURNGATE_TOKEN, which allows everything; give staff another"),
		))
	}
	for _, origin := range trimmed(c.AllowedOrigins) {
		check("ALLOWED_ORIGINS", cmp.Or(browser.CheckOrigin(origin), want(c.Token != "", "pages need tokens, which TURNGATE_TOKEN signs; set that too")))
	}
	if c.NATSURL == "" {
		check("NATS_ADDR", checkListener(c.NATSAddr, c.Token))
		check("REPLICAS", want(c.Replicas <= 1, "the embedded server is a single node; set it to 1, or set TURNGATE_NATS_URL"))
	}
	check("NATS_URL", checkServers(c.NATSURL))
	for name, path := range map[string]string{"NATS_CREDS": c.NATSCreds, "NATS_CA": c.NATSCA, "NATS_CERT": c.NATSCert, "NATS_KEY": c.NATSKey} {
		if path != "" {
			check(name, cmp.Or(want(c.NATSURL != "", "it is for an outside server; set TURNGATE_NATS_URL"),
				want(errorOf(os.ReadFile(path)) == nil, "it does not name a file that can be read; set it to the file's path")))
		}
	}
	check("NATS_KEY", want((c.NATSCert == "") == (c.NATSKey == ""), "it goes with TURNGATE_NATS_CERT; set both"))
	if c.NATSDomain != "" {
		check("NATS_DOMAIN", cmp.Or(checkDomain(c.NATSDomain), want(c.NATSURL != "", "it is for an outside server; set TURNGATE_NATS_URL")))
	}
	check("SYNC", errorOf(c.syncInterval()))
	check("MAX_STORAGE_MB", between(c.MaxStorageMB, 0, maxStorageMB))
	check("REPLICAS", between(c.Replicas, 1, maxReplicas))
	check("NAMESPACE", errorOf(names.ParseNamespace(c.Namespace)))
	check("DEDUPE_WINDOW", atLeast(c.DedupeWindow, minDedupe))
	check("RETENTION", atLeast(*c.Retention, 0))
	check("MAX_PENDING", limit(c.MaxPending))
	check("MAX_RATE", limit(c.MaxRate))
	check("MAX_CONNECTIONS", limit(c.MaxConnections))
	check("QUIET", atLeast(*c.Quiet, 0))
	check("MAX_WAIT", atLeast(c.MaxWait, time.Millisecond))
	check("MAX_DISCARDS", atLeast(*c.MaxDiscards, -1))
	check("LEASE_TTL", between(c.LeaseTTL, minLeaseTTL, limits.LeaseTTL))
	check("CONCURRENCY", between(c.Concurrency, 1, limits.Conversations))
	check("DRAIN_TIMEOUT", atLeast(c.DrainTimeout, time.Millisecond))
	if c.Model == nil {
		c.validateModel(check)
	}
	if c.TranscribeURL != "" || c.TranscribeAPIKey != "" {
		check("TRANSCRIBE_URL", errorOf(parseWebURL(c.TranscribeURL, "https://api.openai.com/v1")))
		check("TRANSCRIBE_API_KEY", checkSecret(c.TranscribeAPIKey))
	}
	check("MODEL_TIMEOUT", atLeast(c.ModelTimeout, time.Millisecond))
	check("MODEL_ATTEMPTS", between(c.ModelAttempts, 1, limits.ModelAttempts))
	check("MODEL_RETRY_FOR", atLeast(*c.ModelRetryFor, 0))
	check("DAILY_TOKENS", atLeast(c.DailyTokens, 0))
	check("TIME_ZONE", errorOf(c.zone()))
	check("HISTORY_LINES", between(*c.HistoryLines, 0, limits.HistoryLines))
	check("HISTORY_BYTES", between(*c.HistoryBytes, 0, limits.HistoryBytes))
	check("FAILURE_TEXT", want(len(c.failureText()) <= limits.FailureText && utf8.ValidString(c.failureText()),
		fmt.Sprintf("it is not UTF-8 of up to %d bytes; shorten it", limits.FailureText)))
	if c.WebhookURL != "" || c.WebhookSecret != "" && c.EventsURL == "" {
		check("WEBHOOK_URL", errorOf(parseWebURL(c.WebhookURL, "https://example.com/replies")))
	}
	if c.EventsURL != "" {
		check("EVENTS_URL", errorOf(parseWebURL(c.EventsURL, "https://example.com/events")))
	}
	check("WEBHOOK_SECRET", errorOf(webhook.New(nil, c.WebhookURL, c.WebhookSecret)))
	check("DELIVERY_TIMEOUT", atLeast(c.DeliveryTimeout, time.Millisecond))
	check("DELIVERY_RETRY_FOR", atLeast(c.DeliveryRetryFor, time.Millisecond))
	c.validateChannels(check)
	for _, prefix := range trimmed(c.DocsUngated) {
		check("DOCS_UNGATED", errorOf(names.PathOf(prefix+"x")))
	}
	return problems
}

func (c Config) validateModel(check func(name string, err error)) {
	switch c.ModelKind {
	case echoKind:
		check("ECHO_DELAY", atLeast(c.EchoDelay, 0))
	case openAIKind, anthropicKind:
		check("MODEL_URL", errorOf(parseWebURL(c.ModelURL, "https://api."+c.ModelKind+".com/v1")))
		check("MODEL_NAME", want(c.ModelName != "", "it is empty; set it to the model to ask for"))
	case httpKind:
		check("MODEL_URL", errorOf(parseWebURL(c.ModelURL, "http://127.0.0.1:9000/draft")))
	case natsKind:
	default:
		check("MODEL_KIND", fmt.Errorf("%q is not a kind of model; use echo, openai, anthropic, http or nats", c.ModelKind))
	}
	check("MODEL_API_KEY", checkSecret(c.ModelAPIKey))
	check("MODEL_MAX_TOKENS", atLeast(c.ModelMaxTokens, 0))
	check("MODEL_PARAMS", errorOf(c.modelParams()))
}

// syncInterval is 0 for always.
func (c Config) syncInterval() (time.Duration, error) {
	if c.Sync == syncAlways {
		return 0, nil
	}
	interval, err := time.ParseDuration(c.Sync)
	if err != nil || interval <= 0 {
		return 0, fmt.Errorf("it is %q; set it to %s, or to an interval such as 1s", c.Sync, syncAlways)
	}
	return interval, nil
}

func checkListener(addr, token string) error {
	if addr == "" {
		return nil
	}
	host, port, err := net.SplitHostPort(addr)
	if err != nil || errorOf(strconv.ParseUint(port, 10, 16)) != nil {
		return fmt.Errorf("it is %q; set it to a host and a port, such as 127.0.0.1:8080", addr)
	}
	ip, err := netip.ParseAddr(host)
	loopback := host == "localhost" || err == nil && ip.IsLoopback()
	return want(loopback || token != "", addr+" is beyond loopback; set TURNGATE_TOKEN, or listen on 127.0.0.1")
}

// checkSecret catches the line ending that a file of settings leaves behind.
func checkSecret(secret string) error {
	return want(!strings.ContainsFunc(secret, unicode.IsControl) && secret == strings.TrimSpace(secret),
		"it has a control character, or a space at one end; remove it")
}

func checkDomain(domain string) error {
	return want(!strings.ContainsAny(domain, ".*>") && !strings.ContainsFunc(domain, unicode.IsSpace),
		fmt.Sprintf("it is %q; set it to the name alone, as the server's jetstream block has it, such as hub", domain))
}

// checkServers and parseWebURL do not quote the value, which may hold a password.
func checkServers(list string) error {
	for server := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		if u, err := url.Parse(server); err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return errors.New("it is not a list of NATS URLs; set it like nats://a:4222,nats://b:4222")
		}
	}
	return nil
}

func parseWebURL(s, example string) (*url.URL, error) {
	u, err := url.Parse(s)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("it is not an http or https URL; set it like %s", example)
	}
	return u, nil
}

func atLeast[T int | time.Duration](value, least T) error {
	return want(value >= least, fmt.Sprintf("it is %v; set it to %v or more", value, least))
}

func between[T int | time.Duration](value, least, most T) error {
	return want(least <= value && value <= most, fmt.Sprintf("it is %v; set it between %v and %v", value, least, most))
}

func limit(value int) error {
	return want(value > 0 || value == -1, fmt.Sprintf("it is %d; set it to 1 or more, or to -1 for no limit", value))
}

func want(ok bool, otherwise string) error {
	if ok {
		return nil
	}
	return errors.New(otherwise)
}

func errorOf[T any](_ T, err error) error { return err }
