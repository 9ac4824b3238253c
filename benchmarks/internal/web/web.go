// Package web makes the HTTP requests with which the benchmarks send messages and read figures.
package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Post sends JSON, and returns the body of the answer. Any status but the wanted one is an error.
func Post(ctx context.Context, client *http.Client, url, body string, want int) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	return do(client, request, want)
}

// Get returns the body at a URL. Any status but 200 is an error.
func Get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	return do(http.DefaultClient, request, http.StatusOK)
}

func do(client *http.Client, request *http.Request, want int) (string, error) {
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != want {
		return "", fmt.Errorf("%s answered %d: %.300s", request.URL, response.StatusCode, body)
	}
	return string(body), err
}
