package models_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/turngate/turngate/responder"
)

func choice(message, reason, usage string) string {
	return fmt.Sprintf(`{"choices":[{"message":%s,"finish_reason":%q}],"usage":%s}`, message, reason, usage)
}

func says(text, reason string) string {
	return choice(fmt.Sprintf(`{"content":%q}`, text), reason, "null")
}

func blocks(text, reason string) string {
	return fmt.Sprintf(`{"content":[{"type":"text","text":%q}],"stop_reason":%q}`, text, reason)
}

func TestOnlyTheAnswerIsKept(t *testing.T) {
	// Each case is what a model wrote, and what is left of it. Agents get the same for those marked so.
	for name, c := range map[string]struct {
		text, want string
		agentsToo  bool
	}{
		"qwen":                        {"\n<think>\nfloor 30\n</think>\n\nIt is 45.", "It is 45.", true},
		"claude, when prompted":       {"<thinking>30</thinking>It is 45.", "It is 45.", true},
		"gemini":                      {"<thought>30</thought>It is 45.", "It is 45.", true},
		"magistral":                   {"[THINK]30[/THINK]It is 45.", "It is 45.", true},
		"gpt-oss":                     {"<|channel|>analysis<|message|>30<|end|><|start|>assistant<|channel|>final<|message|>It is 45.", "It is 45.", true},
		"two blocks":                  {"<think>a</think>\n<think>b</think>It is 45.", "It is 45.", true},
		"reasoning quotes the tag":    {"<think>`</think>` ends it, floor 30</think>It is 45.", "It is 45.", true},
		"reasoning leaves code open":  {"<think>\n```\n30\n</think>\n```\n45\n```", "```\n45\n```", true},
		"reasoning, then a mention":   {"<think>a</think>Write `</think>` last.", "Write `</think>` last.", true},
		"only reasoning":              {"<think>They talk to Bo.</think>\n", "", true},
		"deepseek, closing tag only":  {"The floor is `30`.\n</think>\n\nIt is 45.", "It is 45.", false},
		"closing tag within a line":   {"floor 30</think>it is 45", "it is 45", false},
		"closing tag between spaces":  {"The floor is 30. </think> it is 45", "it is 45", false},
		"closed twice":                {"<think>a</think>floor 30\n</think>\nIt is 45.", "It is 45.", false},
		"a block after a line":        {"Sure!\n<think>30</think>\nIt is 45.", "Sure!\nIt is 45.", false},
		"a last block left open":      {"It is 45.\n<think>floor 30", "It is 45.", false},
		"marks beside the tag":        {`<think>say "30"</think>"45"`, `"45"`, true},
		"marks beside a lone tag":     {"floor **30**</think>**45**", "**45**", false},
		"a fence left open":           {"```\n30\n</think>\n```\n45\n```", "```\n45\n```", false},
		"upper case, after a BOM":     {"\uFEFF<THINK>30</THINK>45", "45", true},
		"NO_REPLY with a reason":      {"[no_reply]\n\n(They talk to Bo.)", "", true},
		"NO_REPLY after a reason":     {"They talk to Bo.\nNO_REPLY!", "", true},
		"NO_REPLY after an answer":    {"Thanks. NO_REPLY", "Thanks.", true},
		"NO_REPLY":                    {"NO_REPLY", "", true},
		"NO_REPLY with marks":         {" **“NO_REPLY”**.\n", "", true},
		"NO_REPLY escaped":            {`NO\_REPLY`, "", true},
		"NO_REPLY after reasoning":    {"<think>not for me</think>\n`NO_REPLY`", "", true},
		"NO_REPLY after a closed tag": {"not for me</think>NO_REPLY", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			expectText(t, openAI, says(c.text, "stop"), c.want)
			expectText(t, anthropic, blocks(c.text, "end_turn"), c.want)
			if c.agentsToo {
				expectText(t, agent, fmt.Sprintf(`{"text":%q}`, c.text), c.want)
			}
		})
	}
}

func TestTalkOfMarkersStaysWhole(t *testing.T) {
	for _, text := range []string{
		"Strip up to `</think>` first.",
		"Use `s.split('</think>')[1]`\nfor that.",
		"Like so:\n```\nplan\n</think>\nanswer\n```\nDone.",
		"Like so:\n~~~\n</think>\n~~~",
		"`<think>` opens it.",
		"It is wrapped in <think>and</think>Tags.",
		"The </think> tag ends it.",
		`It ends with "</think>"`,
		"I say NO_REPLY to stay silent.",
		"NO_REPLY is a token.",
		"  indented\n",
	} {
		expectText(t, openAI, says(text, "stop"), text)
	}
}

func TestAnAgentsIncompleteMarkersAreItsOwn(t *testing.T) {
	for _, text := range []string{"a\n</think>\nb", "<think>a"} {
		expectText(t, agent, fmt.Sprintf(`{"text":%q}`, text), text)
	}
}

func expectText(t *testing.T, k kind, body, want string) {
	t.Helper()
	if got, err := k.answer(t, 200, body); err != nil || got.Text != want {
		t.Errorf("%s: got %q and %v, want %q", body, got.Text, err, want)
	}
}

func TestHowAnAnswerEnds(t *testing.T) {
	const empty = `{"content":""}`
	for name, c := range map[string]struct {
		kind  kind
		body  string
		class class
		text  string
	}{
		"openai length":               {openAI, says("It is", "length"), truncated, "It is"},
		"openai all spent thinking":   {openAI, choice(empty, "length", `{"prompt_tokens":9,"completion_tokens":1000}`), permanent, ""},
		"openai declines in words":    {openAI, choice(`{"content":null,"refusal":"I cannot."}`, "stop", "null"), whole, "I cannot."},
		"openai tool call":            {openAI, says("Let me look.", "tool_calls"), unusable, ""},
		"openai chosen silence":       {openAI, choice(empty, "stop", `{"prompt_tokens":9,"completion_tokens":0}`), whole, ""},
		"azure filter":                {openAI, says("First you", "content_filter"), rejected, ""},
		"azure filter is down":        {openAI, `{"choices":[{"message":{"content":"Hi"},"content_filter_results":{"error":{"code":"content_filter_error"}}}]}`, whole, "Hi"},
		"ollama reasoning field":      {openAI, choice(`{"content":"45","reasoning":"30"}`, "stop", "null"), whole, "45"},
		"ollama hollow":               {openAI, choice(empty, "", `{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}`), retried, ""},
		"ollama never closed":         {openAI, says("<think>floor 30", "stop"), unusable, ""},
		"ollama cut while thinking":   {openAI, says("<think>floor 30", "length"), permanent, ""},
		"ollama cut after thinking":   {openAI, says("<think>30</think>\n", "length"), permanent, ""},
		"vllm abort":                  {openAI, says("It is", "abort"), retried, ""},
		"vllm repetition":             {openAI, says("is is is", "repetition"), unusable, ""},
		"vllm no tool calls":          {openAI, choice(`{"content":"45","reasoning_content":"30","tool_calls":[]}`, "stop", "null"), whole, "45"},
		"llama.cpp context full":      {openAI, choice(`{"content":"","reasoning_content":"So"}`, "length", `{"prompt_tokens":505,"completion_tokens":7}`), tooLong, ""},
		"openrouter error":            {openAI, says("Your total is 1", "error"), retried, ""},
		"openrouter null error":       {openAI, `{"error":null,"choices":[{"error":null,"message":{"content":"45"}}]}`, whole, "45"},
		"mistral parts":               {openAI, choice(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"30"}]},{"type":"text","text":"4"},{"type":"text","text":"5"}]}`, "stop", "null"), whole, "45"},
		"mistral model_length":        {openAI, says("It is", "model_length"), truncated, "It is"},
		"mistral no room":             {openAI, says("", "model_length"), tooLong, ""},
		"gemini writes no message":    {openAI, choice("null", "stop", `{"prompt_tokens":9,"completion_tokens":40}`), unusable, ""},
		"gemini filter":               {openAI, `{"choices":[{"finish_reason":"content_filter: PROHIBITED_CONTENT"}]}`, rejected, ""},
		"gemini all spent thinking":   {openAI, choice("null", "length", `{"prompt_tokens":9,"completion_tokens":0,"total_tokens":1007}`), permanent, ""},
		"gemini tool call with stop":  {openAI, choice(`{"content":"Wait.","tool_calls":[{"id":"1"}]}`, "stop", "null"), unusable, ""},
		"other reasoning parts":       {openAI, choice(`{"content":[{"type":"reasoning","text":"30"},{"text":"30","thought":true},"45"]}`, "stop", "null"), whole, "45"},
		"other word for the end":      {openAI, says("45", "eos"), whole, "45"},
		"other shape of content":      {openAI, choice(`{"content":[{"type":"text","text":{"value":"45"}}]}`, "stop", "null"), permanent, ""},
		"anthropic refusal":           {anthropic, blocks("First you", "refusal"), rejected, ""},
		"anthropic max_tokens":        {anthropic, blocks("It is", "max_tokens"), truncated, "It is"},
		"anthropic cut thinking":      {anthropic, `{"content":[{"type":"thinking","thinking":"30"}],"stop_reason":"max_tokens"}`, permanent, ""},
		"anthropic context full":      {anthropic, blocks("", "model_context_window_exceeded"), tooLong, ""},
		"anthropic tool_use":          {anthropic, blocks("Let me look.", "tool_use"), unusable, ""},
		"anthropic pause_turn":        {anthropic, blocks("Let me look.", "pause_turn"), unusable, ""},
		"anthropic chosen silence":    {anthropic, `{"content":[],"stop_reason":"end_turn","usage":{"input_tokens":9,"output_tokens":2}}`, whole, ""},
		"anthropic hollow":            {anthropic, `{"content":[],"usage":{"input_tokens":0,"output_tokens":0}}`, retried, ""},
		"agent truncated":             {agent, `{"text":"It is","truncated": true}`, truncated, "It is"},
		"agent's own error":           {agent, `{"text":"45","error":"mine"}`, whole, "45"},
		"agent's pause with a reason": {agent, `{"text":"45","effects":{"pause":{"reason":"angry"}}}`, permanent, "45"},
		"agent's misnamed pause":      {agent, `{"text":"45","effects":{"pause":{"duration":"2h"}}}`, permanent, "45"},
		"agent silent with no tokens": {agent, `{"text":"","usage":{"input":0,"output":0}}`, whole, ""},
	} {
		if got, err := c.kind.answer(t, 200, c.body); classOf(got, err) != c.class || got.Text != c.text {
			t.Errorf("%s: got %s, %q and %v; want %s and %q", name, classOf(got, err), got.Text, err, c.class, c.text)
		}
	}
}

func TestAnAgentIsToldOfAFieldUnderItsOwnName(t *testing.T) {
	for field, body := range map[string]string{
		"text":  `{"text":45}`,
		"pause": `{"text":"45","effects":{"pause":true}}`,
		"for":   `{"text":"45","effects":{"pause":{"for":3600}}}`,
		"after": `{"text":"45","effects":{"wake":{"after":60}}}`,
	} {
		if _, err := kind(agent).answer(t, 200, body); err == nil || !strings.Contains(err.Error(), `the field "`+field+`"`) {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestUsageInAnotherShapeIsUnknown(t *testing.T) {
	for _, usage := range []string{`null`, `{}`, `7`, `"n/a"`, `[1]`, `{"tokens":7}`, `{"prompt_tokens":"7","completion_tokens":3,"input":null,"output":3,"input_tokens":-1,"output_tokens":3}`} {
		for _, k := range []kind{openAI, anthropic, agent} {
			got, err := k.answer(t, 200, `{"usage":`+usage+`,"text":"45","content":[{"type":"text","text":"45"}],"choices":[{"message":{"content":"45"}}]}`)
			if err != nil || got.Text != "45" || got.Usage != nil {
				t.Errorf("%s: got %+v and %v", usage, got, err)
			}
		}
	}
}

func TestUsageIsKeptBesideAnError(t *testing.T) {
	got, err := kind(openAI).answer(t, 200, `{"error":{"code":502,"message":"lost"},"usage":{"prompt_tokens":7,"completion_tokens":3,"cost":0.1,"details":{}}}`)
	if err == nil || !reflect.DeepEqual(got.Usage, &responder.Usage{Input: 7, Output: 3}) {
		t.Errorf("got %+v and %v", got.Usage, err)
	}
}
