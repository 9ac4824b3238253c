package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

const (
	billedTurns = 100
	usualLines  = 40
	// targetRatio is how many times turngate's bill the usual glue must pay.
	targetRatio = 3
)

var systemText = strings.Repeat("You help the guests of a small hotel. ", 50)

// model is a stand-in for either provider, which adds up what it charges.
type model struct {
	mu            sync.Mutex
	tariff        tariff
	bill          float64
	reply, prompt string
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked request
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	prompt := asked.prefixes()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.bill += m.tariff.charge(prompt)
	m.prompt = prompt[len(prompt)-1].text
	answer := `{"choices":[{"message":{"content":%q},"finish_reason":"stop"}]}`
	if strings.HasSuffix(r.URL.Path, "/messages") {
		answer = `{"content":[{"type":"text","text":%q}],"stop_reason":"end_turn"}`
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, answer, m.reply)
}

func (m *model) willReply(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reply = text
}

func (m *model) soFar() (bill float64, lastPrompt string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bill, m.prompt
}

// measureBill holds one conversation, with a restart halfway. It fails if a prompt lacks a line that the usual glue would send.
func measureBill(ctx context.Context, s settings, kind string, newTariff func() tariff) error {
	provider := &model{tariff: newTariff()}
	server := httptest.NewServer(provider)
	defer server.Close()
	b, err := startBot(ctx, s, "TURNGATE_MODEL_KIND="+kind, "TURNGATE_MODEL_URL="+server.URL+"/v1", "TURNGATE_SYSTEM_PROMPT="+systemText)
	if err != nil {
		return err
	}
	defer b.close()

	random, glue := rand.New(rand.NewPCG(s.seed, 0)), usualGlue{tariff: newTariff()}
	for turn := range billedTurns {
		if turn == billedTurns/2 {
			if err := b.restart(ctx); err != nil {
				return err
			}
		}
		burst, reply := randomTurn(random)
		provider.willReply(reply)
		if err := b.ask(ctx, burst...); err != nil {
			return err
		}
		_, prompt := provider.soFar()
		if slices.ContainsFunc(glue.take(burst, reply), func(m message) bool { return !strings.Contains(prompt, m.Content[0].Text) }) {
			return fmt.Errorf("%s: the prompt of turn %d lacks one of the last %d lines", kind, turn+1, usualLines)
		}
	}
	bill, _ := provider.soFar()
	fmt.Printf("%s: %.0f tokens at the full price for a turn, and %.0f for the usual glue, or %.2f times as many\n",
		kind, bill/billedTurns, glue.bill/billedTurns, glue.bill/bill)
	if glue.bill < targetRatio*bill {
		return fmt.Errorf("%s: the target is %d times", kind, targetRatio)
	}
	return nil
}

// usualGlue sends the last lines of a conversation with each burst.
type usualGlue struct {
	tariff tariff
	bill   float64
	lines  []message
}

// take charges for a turn, and returns the messages of its prompt.
func (g *usualGlue) take(burst []string, reply string) []message {
	start := max(0, len(g.lines)-usualLines)
	if start < len(g.lines) && g.lines[start].Role == "assistant" {
		start++
	}
	for _, text := range burst {
		g.lines = append(g.lines, message{"user", content{{Text: text}}})
	}
	sent := g.lines[start:]
	g.bill += g.tariff.charge(request{content{{Text: systemText}}, sent}.prefixes())
	g.lines = append(g.lines, message{"assistant", content{{Text: reply}}})
	return sent
}

// randomTurn returns one to three messages of 3 to 17 words, and a reply of 50 to 149.
func randomTurn(random *rand.Rand) (burst []string, reply string) {
	words := func(least, spread int) string {
		all := make([]string, least+random.IntN(spread))
		for i := range all {
			all[i] = fmt.Sprint("w", random.IntN(9999))
		}
		return strings.Join(all, " ")
	}
	for range 1 + random.IntN(3) {
		burst = append(burst, words(3, 15))
	}
	return burst, words(50, 100)
}
