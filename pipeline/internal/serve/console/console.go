// Package console is the operator's page. It is one document with no data in
// it, so it can also be the body of the 401 that asks for the token.
//
// The files in page are joined in the order of their names. The scripts share
// one module's scope, and none uses the names of a later one before the document has loaded.
package console

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
)

//go:embed page
var files embed.FS

type document struct{ html, policy string }

var assembled = sync.OnceValue(func() document {
	style, script := join("page/*.css"), join("page/*.js")
	inline := strings.NewReplacer("<!-- style -->", "<style>"+style+"</style>", "<!-- script -->", `<script type="module">`+script+"</script>")
	return document{html: inline.Replace(join("page/index.html")), policy: strings.Join([]string{
		"default-src 'none'",
		"script-src " + hashSource(script),
		"style-src " + hashSource(style),
		"img-src data: blob:", // The tab's icon, and the files that the page has fetched.
		"media-src blob:",
		"connect-src 'self'",
		"frame-ancestors 'none'",
		"base-uri 'none'",
		"form-action 'none'",
		"require-trusted-types-for 'script'",
		"trusted-types 'none'",
	}, "; ")}
})

// Serve writes the page.
func Serve(w http.ResponseWriter, status int) { assembled().serve(w, status) }

// ServeHost writes the page of a process with many bots, which lists them.
func ServeHost(w http.ResponseWriter) {
	page := assembled()
	page.html = strings.Replace(page.html, "<body>", "<body data-host>", 1)
	page.serve(w, http.StatusOK)
}

func (page document) serve(w http.ResponseWriter, status int) {
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", page.policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, page.html) // The client has gone.
}

// join ends lines as a browser does before it hashes them, whatever a checkout has made of them.
func join(pattern string) string {
	var joined strings.Builder
	paths, _ := fs.Glob(files, pattern) // The patterns are constants.
	for _, path := range paths {
		content, _ := files.ReadFile(path) // It is embedded.
		joined.Write(content)
	}
	return strings.ReplaceAll(joined.String(), "\r\n", "\n")
}

func hashSource(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
