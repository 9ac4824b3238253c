package natsapi

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

// fitAnswer returns an answer of at most room bytes. That of a write is shortened and never turned
// into an error, since the write has landed, and its author would take an error for a reason to repeat it.
func fitAnswer(spec api.Spec, answer []byte, room int) ([]byte, error) {
	if len(answer) <= room {
		return answer, nil
	}
	if !spec.Writes() {
		return nil, api.NewProblem(http.StatusRequestEntityTooLarge, "the answer is too large for NATS; ask for less, such as some lines of a text, "+
			"or use HTTP: GET /v1/docs/{path} and `turngate doc get` read any document whole")
	}
	short := shortened(answer, func(field string) bool { return field == "content" || field == "base64" })
	if len(short) > room { // Hundreds of long paths are too much even so.
		short = shortened(answer, func(field string) bool { return !slices.Contains([]string{"version", "merged", "replayed"}, field) })
	}
	return short, nil
}

// shortened drops fields from the answer to a write, or from each result of a commit, and says where the content was among them.
func shortened(answer []byte, drops func(field string) bool) []byte {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(answer, &fields) // This process has encoded it.
	if results, isCommit := fields["results"]; isCommit {
		var short []json.RawMessage
		for result := range jsontext.Items(results) {
			short = append(short, shortened(result, drops))
		}
		fields["results"], _ = jsontext.Marshal(short)
	} else {
		_, hadContent := fields["content"]
		maps.DeleteFunc(fields, func(field string, _ json.RawMessage) bool { return drops(field) })
		if hadContent {
			fields["content_omitted"] = json.RawMessage("true")
		}
	}
	short, _ := jsontext.Marshal(fields)
	return short
}

// fitProblem encodes a problem with as many of a commit's refusals as there is room for.
func fitProblem(p api.Problem, ignored []string, room int) []byte {
	for {
		data, _ := jsontext.Marshal(p) // No field can fail.
		data = ops.NamingIgnored(data, ignored)
		if len(data) <= room || len(p.Refusals) == 0 {
			return data
		}
		p.Refusals = p.Refusals[:len(p.Refusals)*3/4]
	}
}
