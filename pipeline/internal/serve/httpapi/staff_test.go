package httpapi

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// staffRoutes is written out, so that opening a route to staff takes a change here too.
var staffRoutes = []string{
	"GET /{$}", "GET /v1/access",
	"GET /v1/conversations", "POST /v1/turns/list",
	"GET /v1/conversations/{id}", "POST /v1/turns/timeline",
	"GET /v1/conversations/{id}/events", "GET /v1/conversations/{id}/messages", "GET /v1/conversations/{id}/files/{file}",
	"POST /v1/conversations/{id}/say", "POST /v1/turns/say",
	"POST /v1/conversations/{id}/pause", "POST /v1/turns/pause",
	"POST /v1/conversations/{id}/resume", "POST /v1/turns/resume",
	"POST /v1/conversations/{id}/dismiss", "POST /v1/turns/dismiss",
}

// botless has no bot, so a request that passes the guards gets no further.
var botless = Config{
	Token: "the-operators-token", StaffToken: "the-staffs-token", Channels: []string{"telegram"}, Metrics: http.NotFoundHandler(),
	Bot: func() (*Bot, error) { return nil, errors.New("the guards were passed") },
}

func ask(routes http.Handler, token, pattern, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(strings.TrimSuffix(pattern, "{$}"), " ")
	request := httptest.NewRequest(method, regexp.MustCompile(`\{.*?\}`).ReplaceAllString(path, "1"), strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	response := httptest.NewRecorder()
	routes.ServeHTTP(response, request)
	return response
}

func TestStaffAreRefusedOnEveryRouteButTheirs(t *testing.T) {
	routes := New(botless)
	var admitted []string
	for _, e := range (app{Config: botless}).endpoints() {
		if e.open {
			continue
		}
		switch response := ask(routes, botless.StaffToken, e.pattern, `{"role": "staff"}`); response.Code {
		case http.StatusUnauthorized:
			t.Errorf("%s does not know the staff's token", e.pattern)
		case http.StatusForbidden:
			if !strings.Contains(response.Body.String(), errNotForStaff.Detail) {
				t.Errorf("%s refuses with %s", e.pattern, response.Body)
			}
		default:
			admitted = append(admitted, e.pattern)
		}
	}
	slices.Sort(admitted)
	if want := slices.Sorted(slices.Values(staffRoutes)); !slices.Equal(admitted, want) {
		t.Errorf("staff may call\n%q, not\n%q", admitted, want)
	}
}

func TestStaffCannotSpeakAsTheAssistant(t *testing.T) {
	routes := New(botless)
	for _, pattern := range []string{"POST /v1/conversations/{id}/say", "POST /v1/turns/say"} {
		for _, body := range []string{`{"role": "assistant"}`, `{"role": "staff", "ROLE": "assistant"}`} {
			if response := ask(routes, botless.StaffToken, pattern, body); response.Code != http.StatusForbidden {
				t.Errorf("%s with %s: got %d %s", pattern, body, response.Code, response.Body)
			}
		}
		if response := ask(routes, botless.Token, pattern, `{"role": "assistant"}`); !strings.Contains(response.Body.String(), "the guards were passed") {
			t.Errorf("%s refuses the operator: %s", pattern, response.Body)
		}
	}
}

func TestAnUnsetStaffTokenAdmitsNobody(t *testing.T) {
	config := botless
	config.StaffToken = ""
	if response := ask(New(config), "", "GET /v1/access", ""); response.Code != http.StatusUnauthorized {
		t.Errorf("got %d %s", response.Code, response.Body)
	}
}
