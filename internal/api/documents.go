package api

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/ops"
	"github.com/turngate/turngate/internal/problem"
)

const (
	agentHeader       = "Turngate-Agent"
	reservationHeader = "Turngate-Reservation"
)

func (a api) getDocument(w http.ResponseWriter, r *http.Request) error {
	q := query{Values: r.URL.Query()}
	version := q.number("version")
	g, err := a.Service.Gate()
	if err = cmp.Or(q.err, err); err != nil {
		return err
	}
	doc, err := ops.Read(r.Context(), g, r.PathValue("path"), version)
	if err != nil {
		return err
	}
	if known := r.Header.Get("If-None-Match"); known == "*" || strings.Contains(known, etag(doc.Version)) {
		w.Header().Set("ETag", etag(doc.Version))
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	writeDocument(w, http.StatusOK, doc)
	return nil
}

// writeFunc carries out a write whose headers and body have been read.
type writeFunc func(g *gate.Gate, r *http.Request, body []byte, options gate.Options) (gate.Result, error)

func (a api) writing(limit int64, write writeFunc) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		options, err := optionsOf(r)
		if err != nil {
			return err
		}
		body, err := readBody(w, r, limit)
		if err != nil {
			return err
		}
		g, err := a.Service.Gate()
		if err != nil {
			return err
		}
		result, err := write(g, r, body, options)
		if err == nil {
			writeResult(w, result)
		}
		return err
	}
}

func putDocument(g *gate.Gate, r *http.Request, body []byte, options gate.Options) (gate.Result, error) {
	if r.Header.Get("If-None-Match") == "*" {
		return g.Create(r.Context(), r.PathValue("path"), body, options)
	}
	return g.Put(r.Context(), r.PathValue("path"), body, options)
}

func deleteDocument(g *gate.Gate, r *http.Request, _ []byte, options gate.Options) (gate.Result, error) {
	return g.Delete(r.Context(), r.PathValue("path"), options)
}

func patchDocument(g *gate.Gate, r *http.Request, body []byte, options gate.Options) (gate.Result, error) {
	ctx, path := r.Context(), r.PathValue("path")
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType {
	case "application/merge-patch+json":
		return g.MergePatch(ctx, path, body, options)
	case "application/json-patch+json":
		return g.JSONPatch(ctx, path, body, options)
	}
	request, err := ops.Decode[struct {
		Append *string           `json:"append"`
		Edits  []ops.Replacement `json:"edits"`
	}](body)
	if err != nil || (request.Append == nil) == (request.Edits == nil) {
		return gate.Result{}, problem.New(http.StatusBadRequest, errors.Join(err, errPatchShape).Error())
	}
	if request.Append != nil {
		return g.Append(ctx, path, []byte(*request.Append), options)
	}
	edits, err := ops.Edits(request.Edits)
	if err != nil {
		return gate.Result{}, err
	}
	return g.Edit(ctx, path, edits, options)
}

var errPatchShape = errors.New(`send either {"append": "…"} or {"edits": [{"old": "…", "new": "…"}]}, ` +
	"or a JSON patch as application/merge-patch+json or application/json-patch+json")

func optionsOf(r *http.Request) (gate.Options, error) {
	q := query{Values: r.URL.Query()}
	options := gate.Options{
		Merge: q.flag("merge"), Agent: r.Header.Get(agentHeader),
		IdempotencyKey: r.Header.Get("Idempotency-Key"), Reservation: r.Header.Get(reservationHeader),
	}
	if value := r.Header.Get("Turngate-Tokens"); value != "" {
		tokens, err := strconv.Atoi(value)
		if err != nil {
			return options, problem.New(http.StatusBadRequest, "Turngate-Tokens is not a whole number; send one, or leave it out")
		}
		options.Tokens = &tokens
	}
	var err error
	options.Base, err = baseOf(strings.Join(r.Header.Values("If-Match"), ","))
	return options, cmp.Or(q.err, err)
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
		return 0, problem.New(http.StatusPreconditionFailed, `If-Match names no version; read the document, and send its ETag, which is like "7" and never weak`)
	}
	return base, nil
}

func etag(version uint64) string { return fmt.Sprintf(`"%d"`, version) }

// writeResult always sends the content, so that no new ETag comes without what it stands for.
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

// writeDocument never lets a browser take what an agent wrote for a page.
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
		header.Set(agentHeader, doc.Agent)
	}
	w.WriteHeader(status)
	_, _ = w.Write(doc.Content)
}

func (a api) documentRoutes() map[string]handler {
	return map[string]handler{
		"GET /v1/docs/{path...}":    a.getDocument,
		"PUT /v1/docs/{path...}":    a.writing(limits.Document, putDocument),
		"PATCH /v1/docs/{path...}":  a.writing(limits.DocumentRequest, patchDocument),
		"DELETE /v1/docs/{path...}": a.writing(limits.Document, deleteDocument),
	}
}
