package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"path"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/kit/shape"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/ops"
)

const (
	mergePatchType = "application/merge-patch+json"
	jsonPatchType  = "application/json-patch+json"
)

func getDocument(bot *Bot, w http.ResponseWriter, r *http.Request) error {
	version, err := versionQuery.number(r)
	if err != nil {
		return err
	}
	doc, err := ops.Read(r.Context(), bot.Gate, r.PathValue("path"), version)
	if err != nil {
		return err
	}
	if stale := len(doc.Stale) + doc.MoreStale; stale > 0 { // Their paths might not fit a header.
		w.Header().Set("Turngate-Stale", strconv.Itoa(stale))
	}
	if known := ifNoneMatchHeader.text(r); known == "*" || strings.Contains(known, etag(doc.Version)) {
		w.Header().Set("ETag", etag(doc.Version))
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	writeDocument(w, http.StatusOK, doc)
	return nil
}

// writeFunc carries out a write whose headers and body have been read.
type writeFunc func(g *gate.Gate, r *http.Request, body []byte, options gate.Options) (gate.Result, error)

// writing completes the endpoint of a write.
func (a app) writing(limit int64, write writeFunc, e endpoint) endpoint {
	e.writes = true
	e.parameters = append(e.parameters, ifMatchHeader, idempotencyHeader, agentHeader, tokensHeader, reservationHeader)
	e.serve = a.withBot(func(bot *Bot, w http.ResponseWriter, r *http.Request) error {
		options, err := optionsOf(r)
		var body []byte
		if err == nil {
			body, err = readUpload(w, r, limit)
		}
		if err != nil {
			audit(bot.Gate, r, options, err)
			return err
		}
		if err := e.checkBody(w, fieldsOf(r), body); err != nil {
			return err
		}
		result, err := write(bot.Gate, r, body, options)
		if err == nil {
			writeResult(w, result)
		}
		return err
	})
	return e
}

// audit records a write that was too large, or named no version in If-Match, so that statistics count it.
func audit(g *gate.Gate, r *http.Request, options gate.Options, err error) {
	reasons := map[int]gate.Reason{http.StatusRequestEntityTooLarge: gate.Oversized, http.StatusPreconditionFailed: gate.NoBase}
	operations := map[string]gate.Operation{http.MethodPut: gate.OpPut, http.MethodPatch: gate.OpEdit, http.MethodDelete: gate.OpDelete}
	if reason := reasons[api.ProblemOf(err).Status]; reason != "" {
		// The client is told of the refusal, whether or not it could be recorded.
		_ = g.RecordRefusal(r.Context(), gate.Write{Operation: operations[r.Method], Path: r.PathValue("path"), Options: options}, reason)
	}
}

func putDocument(g *gate.Gate, r *http.Request, body []byte, options gate.Options) (gate.Result, error) {
	if ifNoneMatchHeader.text(r) == "*" {
		return g.Create(r.Context(), r.PathValue("path"), body, options)
	}
	return g.Put(r.Context(), r.PathValue("path"), body, options)
}

func deleteDocument(g *gate.Gate, r *http.Request, _ []byte, options gate.Options) (gate.Result, error) {
	return g.Delete(r.Context(), r.PathValue("path"), options)
}

type patchBody struct {
	Append *string          `json:"append,omitempty"`
	Edits  api.Replacements `json:"edits,omitempty"`
}

var patchFields = shape.Of(reflect.TypeFor[patchBody]())

// fieldsOf returns the fields that a write's body may have. Content and JSON patches may have any.
func fieldsOf(r *http.Request) shape.Shape {
	switch {
	case r.Method == http.MethodDelete:
		return noFields
	case r.Method == http.MethodPut || mediaTypeOf(r) == mergePatchType || mediaTypeOf(r) == jsonPatchType:
		return shape.Shape{}
	}
	return patchFields
}

func mediaTypeOf(r *http.Request) string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return mediaType
}

func patchDocument(g *gate.Gate, r *http.Request, body []byte, options gate.Options) (gate.Result, error) {
	ctx, path := r.Context(), r.PathValue("path")
	switch mediaTypeOf(r) {
	case mergePatchType:
		return g.MergePatch(ctx, path, body, options)
	case jsonPatchType:
		return g.JSONPatch(ctx, path, body, options)
	}
	request, err := api.Decode[patchBody](body)
	if err != nil || (request.Append == nil) == (request.Edits == nil) {
		return gate.Result{}, api.NewProblem(http.StatusBadRequest, errors.Join(err, errPatchShape).Error())
	}
	if request.Append != nil {
		return g.Append(ctx, path, []byte(*request.Append), options)
	}
	edits, err := api.Edits(request.Edits)
	if err != nil {
		return gate.Result{}, err
	}
	return g.Edit(ctx, path, edits, options)
}

var errPatchShape = errors.New(`send either {"append": "…"} or {"edits": [{"old": "…", "new": "…"}]}, ` +
	"or a JSON patch as application/merge-patch+json or application/json-patch+json")

func optionsOf(r *http.Request) (gate.Options, error) {
	merge, mergeErr := mergeQuery.flag(r)
	options := gate.Options{Merge: merge, Agent: agentHeader.text(r), IdempotencyKey: idempotencyHeader.text(r), Reservation: reservationHeader.text(r)}
	if value := tokensHeader.text(r); value != "" {
		tokens, err := strconv.Atoi(jsontext.PlainNumber(value))
		if err != nil {
			return options, tokensHeader.wrong(value, "send a whole number, or leave it out")
		}
		options.Tokens = &tokens
	}
	var err error
	options.Base, err = baseOf(strings.Join(ifMatchHeader.values(r), ","))
	return options, cmp.Or(mergeErr, err)
}

// baseOf reads If-Match. Of several tags only the newest can be current, and * names none.
func baseOf(ifMatch string) (base uint64, err error) {
	if ifMatch == "" || ifMatch == "*" {
		return 0, nil
	}
	for tag := range strings.SplitSeq(ifMatch, ",") {
		if version, err := strconv.ParseUint(strings.Trim(tag, "\" \t"), 10, 64); err == nil {
			base = max(base, version)
		}
	}
	if base == 0 {
		return 0, api.NewProblem(http.StatusPreconditionFailed, `If-Match names no version; read the document, and send its ETag, which is like "7" and never weak`)
	}
	return base, nil
}

func etag(version uint64) string { return fmt.Sprintf(`"%d"`, version) }

// writeResult answers a write. It always sends the content, so that a writer has seen the version of its new ETag.
func writeResult(w http.ResponseWriter, result gate.Result) {
	if result.Merged {
		w.Header().Set("Turngate-Merged", "true")
	}
	if result.Replayed {
		w.Header().Set("Turngate-Replayed", "true")
	}
	switch {
	case result.Operation == gate.OpDelete:
		w.WriteHeader(http.StatusNoContent)
	case result.Previous == 0:
		writeDocument(w, http.StatusCreated, result.Document)
	default:
		writeDocument(w, http.StatusOK, result.Document)
	}
}

// writeDocument sends a document's content, with a type that no browser renders as a page.
func writeDocument(w http.ResponseWriter, status int, doc gate.Document) {
	contentType := "text/plain; charset=utf-8"
	if !utf8.Valid(doc.Content) {
		contentType = "application/octet-stream"
	} else if path.Ext(doc.Path) == ".json" {
		contentType = "application/json"
	}
	header := w.Header()
	header.Set("ETag", etag(doc.Version))
	header.Set("Content-Type", contentType)
	header.Set("Content-Length", strconv.Itoa(len(doc.Content)))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-cache, no-transform")
	if doc.Agent != "" {
		header.Set(api.AgentHeader, doc.Agent)
	}
	w.WriteHeader(status)
	send(w, doc.Content)
}

func (a app) documentRoutes() []endpoint {
	bytes := content{"*/*": nil}
	return []endpoint{
		{
			pattern: "GET /v1/docs/{path...}", id: "read_document", summary: "Read a document. Its version is the ETag.", answers: bytes,
			parameters: []parameter{versionQuery, ifNoneMatchHeader}, statuses: []int{http.StatusOK, http.StatusNotModified}, serve: a.withBot(getDocument),
		},
		a.writing(limits.Document, putDocument, endpoint{
			pattern: "PUT /v1/docs/{path...}", id: "write_document", summary: "Create a document, or replace the version that If-Match names.",
			parameters: []parameter{mergeQuery, ifNoneMatchHeader}, bodies: bytes, answers: bytes, statuses: []int{http.StatusOK, http.StatusCreated},
		}),
		a.writing(limits.DocumentRequest, patchDocument, endpoint{
			pattern: "PATCH /v1/docs/{path...}", id: "change_document", summary: "Append to a document, edit passages, or patch JSON.",
			parameters: []parameter{mergeQuery}, answers: bytes, statuses: []int{http.StatusOK, http.StatusCreated},
			bodies: content{jsonType: reflect.TypeFor[patchBody](), mergePatchType: nil, jsonPatchType: nil},
		}),
		a.writing(limits.MessageBody, deleteDocument, endpoint{
			pattern: "DELETE /v1/docs/{path...}", id: "delete_document", summary: "Delete the version that If-Match names.", statuses: []int{http.StatusNoContent},
		}),
	}
}
