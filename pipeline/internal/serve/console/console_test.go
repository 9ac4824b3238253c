package console_test

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/pipeline/internal/serve/console"
)

func serve(status int) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	console.Serve(response, status)
	return response
}

func hashOfOnly(t *testing.T, tag, page string) string {
	t.Helper()
	found := regexp.MustCompile(`(?s)<`+tag+`[^>]*>(.+?)</`+tag).FindAllStringSubmatch(page, -1)
	if len(found) != 1 {
		t.Fatalf("the page has %d %s elements", len(found), tag)
	}
	sum := sha256.Sum256([]byte(found[0][1]))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func TestThePolicyAllowsOnlyThePageItself(t *testing.T) {
	response := serve(http.StatusOK)
	page := response.Body.String()
	want := []string{
		"default-src 'none'", "script-src " + hashOfOnly(t, "script", page), "style-src " + hashOfOnly(t, "style", page),
		"img-src data: blob:", "media-src blob:", "connect-src 'self'", "frame-ancestors 'none'", "base-uri 'none'", "form-action 'none'",
		"require-trusted-types-for 'script'", "trusted-types 'none'",
	}
	if got := strings.Split(response.Header().Get("Content-Security-Policy"), "; "); !slices.Equal(got, want) {
		t.Errorf("the policy is\n%q, not\n%q", got, want)
	}
}

func TestThePageLoadsNothingAndParsesNoMarkup(t *testing.T) {
	forbidden := regexp.MustCompile(`\s(src|style|on[a-z]+)="|href="[^#d]|@import|innerHTML|outerHTML|insertAdjacentHTML|<!--`)
	if found := forbidden.FindAllString(serve(http.StatusOK).Body.String(), -1); found != nil {
		t.Errorf("the page has %q", found)
	}
}

func TestARefusalCarriesTheSamePage(t *testing.T) {
	open, refused := serve(http.StatusOK), serve(http.StatusUnauthorized)
	if refused.Code != http.StatusUnauthorized || refused.Body.String() != open.Body.String() {
		t.Errorf("got status %d, or another page", refused.Code)
	}
}
