package pipeline_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/micro"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestDocumentsOverHTTP(t *testing.T) {
	t.Parallel()
	url := pipelinetest.Start(t, pipeline.Config{DocsUngated: []string{"a/", " open/"}}).URL()
	plan := url + "/v1/docs/notes/plan.md"
	request(t, "GET", plan, "").expect(t, 404, "create it")
	v1 := request(t, "PUT", plan, "<b>one\r\n", "If-None-Match", "*", "Turngate-Agent", "ann").expect(t, 201, "").header.Get("ETag")
	if got := request(t, "GET", plan, "").expect(t, 200, ""); got.body != "<b>one\r\n" || got.header.Get("ETag") != `"2"` || !strings.HasPrefix(got.header.Get("Content-Type"), "text/plain") {
		t.Errorf("got %+v", got)
	}
	request(t, "GET", plan, "", "If-None-Match", v1).expect(t, 304, "")
	for range 2 {
		request(t, "PATCH", plan, `{"append":"two\r\n"}`, "Idempotency-Key", "k", "Turngate-Agent", "bob").expect(t, 200, "one\r\ntwo\r\n")
	}
	request(t, "PATCH", plan, `{"append":"other"}`, "Idempotency-Key", "k").expect(t, 422, "new key")
	request(t, "PUT", plan, "x", "If-Match", v1, "Turngate-Tokens", "40").expect(t, 412, `"version":3,"changed_by":["bob"],"diff":"--- version 2`)
	request(t, "PUT", plan, "x", "If-None-Match", "*").expect(t, 412, `"reason":"exists"`)
	request(t, "PUT", plan, "x", "If-Match", `W/"2"`).expect(t, 412, "never weak")
	request(t, "PUT", plan, "x").expect(t, 428, "no_base")
	request(t, "PUT", plan, "x", "If-Match", "*").expect(t, 428, "no_base")
	request(t, "PATCH", plan, `{"edits":[{"old":"six","new":""}]}`).expect(t, 409, "no_anchor")
	merged := request(t, "PUT", plan+"?merge=true", "<b>one\r\nthree\r\n", "If-Match", v1).expect(t, 200, "one\r\ntwo\r\nthree\r\n")
	request(t, "DELETE", plan, "").expect(t, 428, "no_base")
	request(t, "DELETE", plan, "", "If-Match", v1+", "+merged.header.Get("ETag")).expect(t, 204, "")
	request(t, "GET", plan+"?version=2", "").expect(t, 200, "<b>one")

	config := url + "/v1/docs/c.json"
	base := request(t, "PUT", config, `{"n":12345678901234567890}`, "If-None-Match", "*").header.Get("ETag")
	request(t, "PATCH", config, `{"a":1}`, "Content-Type", "application/merge-patch+json").expect(t, 428, "no_base")
	request(t, "PATCH", config, `{"a":1}`, "Content-Type", "application/merge-patch+json; charset=utf-8", "If-Match", base).expect(t, 200, "")
	request(t, "PATCH", config, `[{"op":"add","path":"/b","value":2}]`, "Content-Type", "application/json-patch+json", "If-Match", base).
		expect(t, 200, `{"n":12345678901234567890,"a":1,"b":2}`)
	request(t, "PATCH", config, `{"a":3}`, "Content-Type", "application/merge-patch+json", "If-Match", base).expect(t, 412, "overlap")
	request(t, "PUT", url+"/v1/docs/open/a", "x").expect(t, 201, "")

	request(t, "GET", url+"/v1/docs?prefix=c", "").expect(t, 200, `"path":"c.json"`)
	request(t, "GET", url+"/v1/log/notes/plan.md?limit=1", "").expect(t, 200, `"operation":"delete"`)
	request(t, "GET", url+"/v1/diff/notes/plan.md?from=2&to=3", "").expect(t, 200, "+two")
	request(t, "GET", url+"/v1/stats?prefix=notes/&since=1h", "").expect(t, 200, `"tokens_wasted":40`)
}

func TestBadDocumentRequests(t *testing.T) {
	t.Parallel()
	url := pipelinetest.Start(t, pipeline.Config{}).URL() + "/v1"
	for _, path := range []string{"", "a/", "a//b", "a/../b", "a/%2E%2E/b", "a%00", "%FF"} {
		request(t, "PUT", url+"/docs/"+path, "x", "If-None-Match", "*").expect(t, 400, "path")
	}
	for body, cause := range map[string]string{
		"": "send either", `{"a":1}`: "merge-patch+json", `{"append":"a","edits":[]}`: "send either", `{"append":1}`: "a string belongs",
		`{"edits":[]}`: "no edits", `{"edits":[{"old":"a"}]}`: `no \"new\"`, `{"edits":[{"old":"","new":"a"}]}`: "no old text", `{"append":""}`: "nothing to append",
	} {
		request(t, "PATCH", url+"/docs/a", body).expect(t, 400, cause)
	}
	request(t, "PUT", url+"/docs/a", strings.Repeat("x", limits.Document+1), "If-None-Match", "*").expect(t, 413, "33554432")
	request(t, "PUT", url+"/docs/a", "", "Turngate-Tokens", "lots").expect(t, 400, "whole number")
	request(t, "PUT", url+"/docs/a?merge=yes", "").expect(t, 400, "true or false")
	request(t, "GET", url+"/docs/a?version=x", "").expect(t, 400, "whole number")
	request(t, "POST", url+"/reservations/a?ttl=5", "").expect(t, 400, "unit")
	request(t, "POST", url+"/gate/create", `{"path":"a"}`).expect(t, 400, "content")
	request(t, "POST", url+"/gate/truncate", `{}`).expect(t, 404, "no such route")
	request(t, "PUT", url+"/docs/a", "", "If-None-Match", "*").expect(t, 201, "")
	request(t, "GET", url+"/log/a", "").expect(t, 200, `{"entries":[{"path":"a","version":2,`)
}

func TestReservationsOverHTTP(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{})
	reservations, doc := bot.URL()+"/v1/reservations/a", bot.URL()+"/v1/docs/a"
	var held gate.Reservation
	testkit.OK(t, json.Unmarshal([]byte(request(t, "POST", reservations+"?ttl=1m", "", "Turngate-Agent", "ann").expect(t, 200, "expires").body), &held))
	request(t, "POST", reservations+"?wait=0s", "").expect(t, 423, `"holder":"ann"`)
	request(t, "PUT", doc, "x", "If-None-Match", "*").expect(t, 423, "reserved")
	request(t, "PUT", reservations, "", "Turngate-Reservation", held.Token).expect(t, 200, held.Token)
	request(t, "PUT", doc, "x", "If-None-Match", "*", "Turngate-Reservation", held.Token).expect(t, 201, "")
	request(t, "PUT", reservations, "", "Turngate-Reservation", held.Token).expect(t, 423, "reservation_lost")
	request(t, "DELETE", reservations, "", "Turngate-Reservation", held.Token).expect(t, 204, "")

	request(t, "POST", reservations, "").expect(t, 200, "token")
	waiter := make(chan response)
	go func() { waiter <- request(t, "POST", reservations, "") }()
	testkit.Eventually(t, "the waiter", func() bool { return strings.Contains(request(t, "DELETE", doc, "").body, "1 waiting") })
	testkit.OK(t, bot.Close())
	testkit.Receive(t, waiter).expect(t, http.StatusServiceUnavailable, "stopping")
}

func TestDocumentsOverNATS(t *testing.T) {
	t.Parallel()
	conn := testkit.Connect(t, pipelinetest.Start(t, pipeline.Config{}).NATSURL()).Conn()
	ask := func(subject, body, code, part string) []byte {
		t.Helper()
		msg, err := conn.Request(subject, []byte(body), testkit.Patience)
		testkit.OK(t, err)
		if got := msg.Header.Get(micro.ErrorCodeHeader); got != code || !strings.Contains(string(msg.Data), part) {
			t.Errorf("%s: got %q %.300s; want %q with %q", subject, got, msg.Data, code, part)
		}
		return msg.Data
	}
	ask("turngate.gate.create", "\uFEFF{\"path\":\"a\",\"content\":\"one\\n\",\"extra\":1}\r\n", "", `"version":1`)
	ask("turngate.gate.append", `{"path":"a","content":"two\n"}`, "", `"content":"one\ntwo\n"`)
	ask("turngate.gate.put", `{"path":"a","content":"x"}`, "428", "no_base")
	ask("turngate.gate.put", `{"path":"a","content":"x","version":1}`, "412", `+two`)
	ask("turngate.gate.put", `{"path":"a","content":"x","version":"2"}`, "400", "whole number")
	ask("turngate.gate.get", `a`, "400", "not a JSON object")
	ask("turngate.gate.list", ``, "", `"path":"a"`)

	largest := api.BodyOf(make([]byte, 512<<10))
	ask("turngate.gate.create", fmt.Sprintf(`{"path":"b","base64":true,"content":%q}`, *largest.Content), "", `"size":524288`)
	ask("turngate.gate.get", `{"path":"b"}`, "", *largest.Content)

	var info micro.Info
	testkit.OK(t, json.Unmarshal(ask("$SRV.INFO.turngate", "", "", "turngate.gate.reserve"), &info))
	if len(info.Endpoints) < len(api.All) {
		t.Errorf("the service lists %d endpoints", len(info.Endpoints))
	}
}
