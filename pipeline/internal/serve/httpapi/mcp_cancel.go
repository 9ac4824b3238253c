package httpapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/api/mcpapi"
)

const (
	// lateCancel is how long after its answer a reservation can still be cancelled.
	// The two may have crossed, and a client ignores the answer to a call that it has cancelled.
	lateCancel = 10 * time.Second
	// repeatCancel is when a cancellation is passed on a second time, in case it overtook its call.
	repeatCancel = time.Second
	// hangUpProtocol is the first version of MCP in which an HTTP client cancels only by hanging up.
	hangUpProtocol = "2026-07-28"
)

var errCancelled = api.BadRequest("the call was cancelled, and holds no reservation; ask again if you still need one")

// abandonedKey is where a request's context holds another, which ends if the client gives the request up.
type abandonedKey struct{}

// waits reports whether a tool's call may last until it is cancelled.
func waits(tool string) bool {
	return grants(tool) || tool == mcpapi.ToolPrefix+api.Wait.Name
}

// grants reports whether a tool answers with a reservation.
func grants(tool string) bool {
	return tool == mcpapi.ToolPrefix+api.Reserve.Name || tool == mcpapi.ToolPrefix+api.Take.Name
}

// cancellable returns a caller that stops waiting if its client gives the call up. A reservation that was granted is then released.
func cancellable(caller api.Caller) api.Caller {
	return func(ctx context.Context, call api.Call) ([]byte, error) {
		abandoned, ok := ctx.Value(abandonedKey{}).(context.Context)
		if !ok || !waits(mcpapi.ToolPrefix+call.Operation) {
			return caller(ctx, call)
		}
		answer, err := caller(abandoned, call)
		switch {
		case !grants(mcpapi.ToolPrefix + call.Operation):
		case err == nil:
			context.AfterFunc(abandoned, func() { release(context.WithoutCancel(abandoned), caller, call.Body, answer) })
		case abandoned.Err() != nil:
			err = errCancelled
		}
		return answer, err
	}
}

// release gives up the reservation in an answer. If that fails, the reservation expires.
func release(ctx context.Context, caller api.Caller, request, answer []byte) {
	target, _ := api.Decode[api.Target](request) // The operation has read the one, and written the other.
	held, _ := api.Decode[api.LeanTask](answer)
	target.Path = cmp.Or(held.Path, target.Path) // A take names it only in its answer.
	_, _ = api.Release.Do(ctx, caller, api.ReleaseRequest{Target: target, Reservation: held.Token})
}

// mcpClient is the sender of one HTTP request, as all workers know it. Request ids are unique only
// within a session. A client that skipped the handshake has none, and only its name sets it apart.
type mcpClient struct {
	bot            *Bot
	session, agent string
}

// subject returns where the cancellation of one of the client's calls is passed on.
func (c mcpClient) subject(id json.RawMessage) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", c.session, c.agent, id))
	return c.bot.Feed.Namespace.CancelCall(hex.EncodeToString(sum[:16]))
}

// cancel tells whichever worker has the call. If the message is lost, the call ends with its wait.
func (c mcpClient) cancel(id json.RawMessage) {
	publish := func() { _ = c.bot.Feed.Conn.Publish(c.subject(id), nil) }
	publish()
	if c.session != "" { // Otherwise the id may be another client's by then.
		time.AfterFunc(repeatCancel, publish)
	}
}

// onCancel runs abandon if the call is cancelled on any worker. Call answered once the call is over.
func (c mcpClient) onCancel(id json.RawMessage, abandon func()) (answered func()) {
	sub, err := c.bot.Feed.Conn.Subscribe(c.subject(id), func(*nats.Msg) { abandon() })
	if err != nil {
		return func() {} // Without NATS, the call fails too.
	}
	unsubscribe := func() { _ = sub.Unsubscribe() }
	if c.session == "" {
		return unsubscribe
	}
	return func() { time.AfterFunc(lateCancel, unsubscribe) }
}
