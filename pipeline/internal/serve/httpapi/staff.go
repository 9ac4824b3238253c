package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/secret"
)

// role is what a request's token makes of its caller.
type role string

const (
	stranger role = ""
	staff    role = "staff"
	operator role = "operator"
)

// staffOperations are the only operations that the staff's token opens, by whichever route they are called.
var staffOperations = []api.Spec{api.Conversations.Spec, api.Timeline.Spec, api.Say.Spec, api.Pause.Spec, api.Resume.Spec, api.Dismiss.Spec}

var errNotForStaff = api.NewProblem(http.StatusForbidden,
	"the staff's token can only read conversations and their files, and say, pause, resume and dismiss a wait; this needs TURNGATE_TOKEN")

// accessAnswer tells the console what to offer.
type accessAnswer struct {
	Role      role   `json:"role"`
	Namespace string `json:"namespace"`
}

func (a app) roleOf(r *http.Request) role {
	token := bearerOf(r)
	switch {
	case a.Token == "", secret.Same(token, a.Token), a.HostToken != "" && secret.Same(token, a.HostToken):
		return operator
	case a.StaffToken != "" && secret.Same(token, a.StaffToken):
		return staff
	}
	return stranger
}

func (a app) showAccess(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Cache-Control", "no-store")
	return answerWith(w, http.StatusOK, accessAnswer{Role: a.roleOf(r), Namespace: string(a.Namespace)})
}

func isForStaff(op api.Spec) bool {
	return slices.ContainsFunc(staffOperations, func(allowed api.Spec) bool { return allowed.Group == op.Group && allowed.Name == op.Name })
}

// closedToStaff goes behind the guard of each route that is not marked as the staff's.
func (a app) closedToStaff(next handler) handler {
	if a.StaffToken == "" {
		return next
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		if a.roleOf(r) == staff {
			return errNotForStaff
		}
		return next(w, r)
	}
}

// bodyForStaff returns the request that an operation gets from staff, who may use only a part of some.
func (a app) bodyForStaff(ctx context.Context, call api.Call) ([]byte, error) {
	switch call.Operation {
	case api.Say.Name:
		if err := checkSpeaker(call.Body); err != nil {
			return nil, err
		}
		return call.Body, a.checkBegun(ctx, call.Body)
	case api.Pause.Name, api.Resume.Name:
		return call.Body, a.checkBegun(ctx, call.Body)
	case api.Dismiss.Name:
		return sparingFailures(call.Body)
	}
	return call.Body, nil
}

// checkBegun keeps staff from beginning a conversation. A mistyped id would make one, and could send their words to a stranger.
func (a app) checkBegun(ctx context.Context, body []byte) error {
	bot, err := a.Bot()
	if err != nil {
		return err
	}
	conversation, err := api.Decode[api.Conversation](body)
	if err != nil {
		return err
	}
	key, err := keyOf(conversation.Name)
	if err != nil {
		return err
	}
	switch tail, err := bot.Log.Tail(ctx, key); {
	case err != nil:
		return fmt.Errorf("%w: %w; try again", admin.ErrUnavailable, err)
	case tail == 0:
		return fmt.Errorf("%w: there is no conversation %q, and the staff's token cannot begin one; check its id", admin.ErrNotFound, conversation.Name)
	}
	return nil
}

// checkSpeaker keeps staff from posing as the assistant, whose words the model would take for its own.
func checkSpeaker(body []byte) error {
	said, err := api.Decode[api.SayRequest](body)
	if err == nil && said.Role != chat.Staff {
		return api.NewProblem(http.StatusForbidden, `the staff's token can only speak as staff; set "role" to "staff"`)
	}
	return err
}

// sparingFailures narrows a dismissal to the person's wait, since a failure that is dismissed can never be retried.
func sparingFailures(body []byte) ([]byte, error) {
	dismissal, err := api.Decode[api.DismissRequest](body)
	if err != nil {
		return nil, err
	}
	if dismissal.Seq > 0 {
		return nil, errNotForStaff
	}
	dismissal.WaitOnly = true
	return jsontext.Marshal(dismissal)
}
