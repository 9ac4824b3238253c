package main

import (
	"encoding/json"
	"strings"
)

// Both providers cache only long prompts, and charge a tenth for what they read from the cache. No entry expires here.
const (
	bytesPerToken  = 4
	smallestCached = 1024
	readPrice      = 0.1
)

// tariff is a provider's price list, and the state of its cache.
type tariff interface {
	// charge returns what a prompt costs, in tokens at the full price.
	charge(prompt []prefix) float64
}

// prefix is a prompt up to the end of one of its blocks.
type prefix struct {
	text   string
	marked bool
}

func (p prefix) tokens() int { return len(p.text) / bytesPerToken }

// request is a call in the form of either provider.
type request struct {
	System   content
	Messages []message
}

type message struct {
	Role    string
	Content content
}

type content []block

type block struct {
	Text         string
	CacheControl json.RawMessage `json:"cache_control"`
}

// UnmarshalJSON takes a string as one block.
func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = make(content, 1)
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(c))
}

func (r request) prefixes() (prompt []prefix) {
	var text strings.Builder
	for _, m := range append([]message{{"system", r.System}}, r.Messages...) {
		for _, b := range m.Content {
			text.WriteString("<" + m.Role + ">" + b.Text)
			prompt = append(prompt, prefix{text.String(), b.CacheControl != nil})
		}
	}
	return prompt
}

// openAI caches by itself. It reads the longest start that a prompt shares with an earlier one, in steps.
type openAI struct{ earlier []string }

func (o *openAI) charge(prompt []prefix) float64 {
	const step = 128
	whole, read := prompt[len(prompt)-1], 0
	for _, earlier := range o.earlier {
		if shared := sharedBytes(whole.text, earlier) / bytesPerToken; shared >= smallestCached {
			read = max(read, shared-shared%step)
		}
	}
	o.earlier = append(o.earlier, whole.text)
	return float64(read)*readPrice + float64(whole.tokens()-read)
}

func sharedBytes(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// anthropic writes an entry at each mark, for a quarter more. It reads one that ends at a mark, or not far before.
type anthropic map[string]bool

func (entries anthropic) charge(prompt []prefix) float64 {
	const writePrice, lookBack = 1.25, 20
	var written []string
	read, cached := 0, 0
	for i, p := range prompt {
		if !p.marked || p.tokens() < smallestCached {
			continue
		}
		for _, earlier := range prompt[max(0, i-lookBack) : i+1] {
			if entries[earlier.text] {
				read = max(read, earlier.tokens())
			}
		}
		written = append(written, p.text)
		cached = p.tokens()
	}
	for _, text := range written {
		entries[text] = true
	}
	return float64(read)*readPrice + float64(cached-read)*writePrice + float64(prompt[len(prompt)-1].tokens()-cached)
}
