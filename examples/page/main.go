// Page is the smallest application with a chat in the browser. It serves the page, and gets
// each visitor a token for their own conversation. The page then talks to turngate directly.
package main

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
)

//go:embed public
var public embed.FS

// policy lets only the page's own script run, whatever gets into the page.
const policy = "script-src 'self'; object-src 'none'; base-uri 'none'; frame-ancestors 'self'"

func main() {
	if _, err := fs.Stat(public, "public/bundle.js"); err != nil {
		log.Fatal("the page's script has not been built; run: npm ci --prefix examples/page")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "3000"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())

	page := template.Must(template.ParseFS(public, "public/index.html"))
	http.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store") // The page names its visitor's conversation.
		_ = page.Execute(w, conversationOf(w, r))
	})
	http.HandleFunc("GET /{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, public, "public/"+r.PathValue("file"))
	})
	http.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		token, err := mint(r, conversationOf(w, r))
		if err != nil {
			log.Print(err)
			http.Error(w, "the chat is unavailable", http.StatusBadGateway)
			return
		}
		_, _ = io.WriteString(w, token)
	})
	log.Fatal(http.Serve(listener, nil))
}

// conversationOf returns the URL of the visitor's conversation. Its cookie stands in for your login.
// Never let a page name its own conversation.
func conversationOf(w http.ResponseWriter, r *http.Request) string {
	visitor, err := r.Cookie("visitor")
	if err != nil {
		const year = 365 * 24 * 60 * 60
		visitor = &http.Cookie{Name: "visitor", Value: rand.Text(), MaxAge: year, HttpOnly: true, SameSite: http.SameSiteLaxMode}
		http.SetCookie(w, visitor)
	}
	turngate := cmp.Or(os.Getenv("TURNGATE_URL"), "http://127.0.0.1:8080")
	return fmt.Sprintf("%s/v1/conversations/web-%.12x", turngate, sha256.Sum256([]byte(visitor.Value)))
}

func mint(r *http.Request, conversation string) (string, error) {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, conversation+"/tokens", nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("TURNGATE_TOKEN"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var answer struct{ Token, Detail string }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Token == "" {
		return "", fmt.Errorf("turngate gave no token: %s %s", response.Status, answer.Detail)
	}
	return answer.Token, nil
}
