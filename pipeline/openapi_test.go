package pipeline_test

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

type openAPIContent struct {
	Content map[string]struct{ Schema *jsonschema.Schema }
}

type openAPI struct {
	Paths map[string]map[string]struct {
		Parameters  []struct{ Name, Description string }
		RequestBody openAPIContent
		Responses   map[string]openAPIContent
		Security    []map[string]any
	}
	Components struct{ Schemas map[string]*jsonschema.Schema }
}

func (c openAPIContent) check(t *testing.T, mediaType, body string) {
	t.Helper()
	described, ok := c.Content[mediaType]
	if _, anything := c.Content["*/*"]; !ok && !anything && body != "" {
		t.Errorf("%s is not described", mediaType)
	}
	if described.Schema == nil {
		return
	}
	var value any
	testkit.OK(t, json.Unmarshal([]byte(body), &value))
	schema, err := described.Schema.Resolve(nil)
	testkit.OK(t, err)
	if err := schema.Validate(value); err != nil {
		t.Errorf("%s: %v", body, err)
	}
}

// TestOpenAPIDescribesTheRealRoutes calls everything that the document lists, and holds each answer to it.
func TestOpenAPIDescribesTheRealRoutes(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{Token: "s3cret", DocsUngated: []string{"a"}})
	auth := []string{"Authorization", "Bearer s3cret"}
	var doc openAPI
	testkit.OK(t, json.Unmarshal([]byte(request(t, "GET", bot.URL()+"/openapi.json", "", auth...).expect(t, 200, `"openapi":"3.1.0"`).body), &doc))
	// One body has what every operation needs, since each ignores the fields of the others.
	body := func(name string) string {
		return `{"conversation":"` + name + `","path":"` + name + `","id":"1","text":"x","content":"{}","version":1,"patch":{"a":1},"seq":1,"draft":"d",` +
			`"pattern":"x","prefix":"` + name + `","paths":["` + name + `"],"wait":"0s","writes":[{"op":"append","path":"` + name + `","content":" "}],` +
			`"reservation":"r","role":"staff","error":"x","edits":[{"old":"{","new":"{ "}],"attachments":[{"type":"image/png","data":"AQI="}]}`
	}
	calls, successes := 0, 0
	for path, methods := range doc.Paths {
		for method, op := range methods {
			calls++
			name := "a" + strconv.Itoa(calls)
			url := bot.URL() + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.NewReplacer("{id}", name, "{path}", name).Replace(path), "1")
			t.Run(method+" "+path, func(t *testing.T) {
				method := strings.ToUpper(method)
				if guarded := request(t, method, url, "").status == 401; guarded != (len(op.Security) > 0) {
					t.Errorf("guarded: %t, with the security %v", guarded, op.Security)
				}
				for _, p := range op.Parameters {
					if p.Description == "" {
						t.Errorf("%s is not described", p.Name)
					}
				}
				if _, streams := op.Responses["200"].Content["text/event-stream"]; streams && method == "GET" || path == "/mcp" { // They speak protocols of their own, and have tests of their own.
					return
				}
				request(t, "POST", bot.URL()+"/v1/turns/send", body(name), auth...).expect(t, 200, "")
				request(t, "PUT", bot.URL()+"/v1/docs/"+name, "{}", auth...).expect(t, 201, "")
				sent := strings.Replace(body(name), `"reservation":"r",`, map[bool]string{true: `"reservation":"r",`}[strings.Contains(path, "/gate/re")], 1)
				if path == "/v1/gate/move" { // A diff has a field of this name too, which is a number.
					sent = `{"to":"moved",` + sent[1:]
				}
				if op.RequestBody.Content == nil {
					sent = ""
				}
				op.RequestBody.check(t, "application/json", sent)
				res := request(t, method, url, sent, auth...)
				described, ok := op.Responses[strconv.Itoa(res.status)]
				if ok {
					successes++
				} else if described = op.Responses["default"]; res.status < 400 || res.status == 405 || strings.Contains(res.body, "no such route") {
					t.Fatalf("got %d %s", res.status, res.body)
				} else {
					*described.Content["application/problem+json"].Schema = *doc.Components.Schemas["Problem"]
				}
				described.check(t, strings.Split(res.header.Get("Content-Type"), ";")[0], res.body)
				if strings.HasPrefix(path, "/v1/gate/") && !strings.HasSuffix(path, "/reserve") {
					if res := request(t, method, url, `{"lean":true,`+sent[1:], auth...); res.status == 200 {
						op.Responses["200"].check(t, "application/json", res.body)
					}
				}
			})
		}
	}
	if calls < 60 || successes < 40 {
		t.Errorf("%d routes, of which %d succeeded", calls, successes)
	}
}
