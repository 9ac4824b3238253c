package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestAWriteWithAMisspeltOrRepeatedFieldIsRefused(t *testing.T) {
	t.Parallel()
	var unknown strings.Builder
	for i := range limits.IgnoredNames {
		fmt.Fprintf(&unknown, `"x%d":1,`, i)
	}
	overHTTPAndNATS(t, func(_ *testing.T, do askFunc) {
		const writes = `"writes":[{"op":"create","path":"b","content":"x"}]`
		do("gate.create", `{"path":"a","content":"one"}`, 200)
		do("gate.commit", `{`+writes+`,"dependsOn":[{"path":"a","version":0}]}`, 400, "nothing was done", `as \"depends_on\"`, `"ignored":["dependsOn"]`)
		do("gate.commit", `{`+unknown.String()+writes+`,"Depends-On":[]}`, 400, `as \"depends_on\"`)
		do("gate.commit", `{"writes":[{"op":"create","path":"b","content":"x","base_64":true}]}`, 400, "writes[0].base_64", `as \"base64\"`)
		do("gate.append", `{"path":"a","content":"x","idempotencyKey":"k"}`, 400, `as \"idempotency_key\"`)
		do("gate.purge", `{"path":"b","Path":"a"}`, 400, `once, as \"path\"`)

		do("gate.get", `{"path":"b"}`, 404)
		do("gate.get", `{"path":"b","path":"a"}`, 200, `"content":"one"`, `"ignored":["path"]`)
		do("gate.grep", `{"pattern":"one","ignoreCase":true}`, 200, `"ignored":["ignoreCase"]`)
		do("gate.commit", `{`+writes+`,"why":"a test"}`, 200, `"ignored":["why"]`)
	})
}

func TestAWriteWithASafeguardInTheWrongPlaceIsRefused(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{})
	url := bot.URL() + "/v1"
	request(t, "PUT", url+"/docs/a", "one", "If-None-Match", "*").expect(t, 201, "")
	const appendX, anotherRoute = `{"path":"a","content":"x"}`, "use a route that takes it"
	for _, c := range []struct{ method, target, body, header, advice string }{
		{"POST", "/gate/append", appendX, "Idempotency-Key", `the field \"idempotency_key\"`},
		{"POST", "/gate/append?idempotencyKey=k", appendX, "", `the field \"idempotency_key\"`},
		{"POST", "/gate/append", appendX, "If-Match", anotherRoute},
		{"POST", "/gate/move", `{"path":"a","to":"b"}`, "If-Match", `the field \"version\"`},
		{"POST", "/gate/commit", `{"writes":[{"op":"move","path":"a","to":"b"}]}`, "If-Match", `\"version\" of a write`},
		{"POST", "/purge/a", "", "If-Match", anotherRoute},
		{"POST", "/purge/a?version=9", "", "", anotherRoute},
		{"POST", "/break/a", `{"holder":"h"}`, "", `the query parameter \"holder\"`},
		{"PATCH", "/docs/a", `{"append":"x"}`, "If-None-Match", anotherRoute},
		{"PATCH", "/docs/a", `{"append":"x"}`, "Idempotency_Key", `the header \"Idempotency-Key\"`},
		{"PATCH", "/docs/a", `{"append":"x","version":9}`, "", `the header \"If-Match\"`},
		{"PATCH", "/docs/a", `{"append":"x","append":"y"}`, "", `once, as \"append\"`},
		{"PATCH", "/docs/a?version=9", `{"append":"x"}`, "", `the header \"If-Match\"`},
		{"PATCH", "/docs/a?Merge=true", `{"append":"x"}`, "", `the query parameter \"merge\"`},
		{"PATCH", "/docs/a?merge=true&merge=false", `{"append":"x"}`, "", "send it once"},
		{"PATCH", "/docs/a?" + strings.Repeat("x&", limits.IgnoredNames) + "if-match=9", `{"append":"x"}`, "", `the header \"If-Match\"`},
	} {
		var headers []string
		if c.header != "" {
			headers = []string{c.header, `"9"`}
		}
		request(t, c.method, url+c.target, c.body, headers...).expect(t, 400, c.advice)
	}
	overNATS := &nats.Msg{Subject: "turngate.gate.append", Data: []byte(appendX), Header: nats.Header{"idempotency-key": {"k"}}}
	answer, err := testkit.Connect(t, bot.NATSURL()).Conn().RequestMsg(overNATS, testkit.Patience)
	testkit.OK(t, err)
	if !strings.Contains(string(answer.Data), `the field \"idempotency_key\"`) {
		t.Errorf("got %s", answer.Data)
	}
	if got := request(t, "GET", url+"/docs/a", "").expect(t, 200, "").body; got != "one" {
		t.Errorf("the refused requests have left %q", got)
	}
	request(t, "PATCH", url+"/docs/a", `{"append":"x"}`, "Version", "2").expect(t, 200, "onex")
}

func TestThePathAndTheQueryOverrideTheBody(t *testing.T) {
	t.Parallel()
	url := pipelinetest.Start(t, pipeline.Config{}).URL() + "/v1/conversations"
	request(t, "POST", url+"/ann/say", "\uFEFF"+`{"Conversation":"bob","id":7,"role":"staff","text":"hello"}`).expect(t, 202, `"ignored":["Conversation"]`)
	request(t, "GET", url+"/ann", "").expect(t, 200, "hello")
	request(t, "POST", url+"/ann/pause?for=1h", `{"for":"soon"}`).expect(t, 202, "")
	request(t, "POST", url+"/ann/pause", `null`).expect(t, 202, "")
	request(t, "POST", url+"/ann/pause", `[]`).expect(t, 400, "not a JSON object")
	request(t, "POST", url+"/ann/resume", `not JSON`).expect(t, 400, "not a JSON object")
	request(t, "POST", url+"/ann/stop", `not JSON`).expect(t, 202, "")
	request(t, "GET", url+"?search=%FF", "").expect(t, 400, "UTF-8")
}

func TestWithNoTokenAProxyIsKeptOut(t *testing.T) {
	t.Parallel()
	open, guarded := pipelinetest.Start(t, pipeline.Config{}).URL(), pipelinetest.Start(t, pipeline.Config{Token: "s3cret"}).URL()
	for _, header := range []string{"Forwarded", "X-Forwarded-For", "X-Real-IP", "Via"} {
		const value = "192.0.2.1"
		request(t, "GET", open+"/v1/conversations", "", header, value).expect(t, 403, "set TURNGATE_TOKEN")
		request(t, "POST", open+"/v1/conversations/ann/messages", `{"text":"a"}`, header, value).expect(t, 403, header)
		request(t, "GET", open+"/healthz", "", header, value).expect(t, 200, "ok")
		request(t, "GET", open+"/readyz", "", header, value).expect(t, 200, "ok")
		request(t, "POST", open+"/channels/slack", "", header, value).expect(t, 404, "no webhook")
		request(t, "GET", guarded+"/v1/conversations", "", header, value, "Authorization", "Bearer s3cret").expect(t, 200, "")
	}
}
