package httpapi

import (
	"net/http"
	"slices"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/chat"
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
var staffOperations = []api.Spec{api.Conversations.Spec, api.Timeline.Spec, api.Say.Spec, api.Pause.Spec, api.Resume.Spec}

var errNotForStaff = api.NewProblem(http.StatusForbidden,
	"the staff's token can only read conversations and their files, and say, pause and resume; this needs TURNGATE_TOKEN")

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

// checkSpeaker keeps staff from posing as the assistant, whose words the model would take for its own.
func (a app) checkSpeaker(r *http.Request, call api.Call) error {
	if call.Group != api.Say.Group || call.Operation != api.Say.Name || a.roleOf(r) != staff {
		return nil
	}
	said, err := api.Decode[api.SayRequest](call.Body)
	if err == nil && said.Role != chat.Staff {
		return api.NewProblem(http.StatusForbidden, `the staff's token can only speak as staff; set "role" to "staff"`)
	}
	return err
}
