package folder

import "testing"

func TestTakingBackAPullBesideAnotherChangeIsAConflict(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"plan": "a\nb\nc\n"})
	for _, content := range []string{"a\nb\nc\nbob 1\n", "a\nb\nc\nbob 1\nbob 2\n"} {
		bob.write(files{"plan": content}).mustSync()
		ann.syncs("pulled plan")
	}
	const mine = "A\nb\nc\n"
	ann.write(files{"plan": mine}).says("cannot know whether you meant that", "conflict plan")
	ann.syncs("conflict plan")
	srv.holds(bob.files())

	ann.write(files{"plan": mine}).remove(copyOf("plan", mine)).syncs("sent plan")
	srv.holds(files{"plan": mine})
}

func TestARewriteThatCannotBeMergedIsAConflict(t *testing.T) {
	srv, ann, bob := startTeam(t, files{"plan": "a\nz\n"})
	bob.write(files{"plan": "a\nbob\nz\n"}).mustSync()
	ann.mustSync()
	ann.write(files{"plan": "a\nann\nz\n"}).syncs("conflict plan")
	ann.holds(files{"plan": "a\nbob\nz\n", copyOf("plan", "a\nann\nz\n"): "a\nann\nz\n"})
	ann.write(files{"plan": "a\nann\nz\n"}).insisting("plan").mustSync()
	srv.holds(files{"plan": "a\nann\nz\n"})
}

func TestTakesBack(t *testing.T) {
	for name, c := range map[string]struct {
		old, pulled, mine string
		want              bool
	}{
		"an insertion is missing":       {"a\n", "a\nfrom B\n", "a\nfrom A\n", true},
		"a replaced line is back":       {"a\nb\n", "A\nb\n", "a\nB\n", true},
		"a removed line is back":        {"a\nb\n", "b\n", "a\nb\nc\n", true},
		"only a brace is shared":        {"a\n", "a\nf() {\n}\n", "a\ng() {\n}\n", true},
		"the last line is open":         {"a", "a\nb", "a\nc", true},
		"the insertion is kept":         {"a\n", "a\nb\n", "A\nb\n", false},
		"a part of it is removed":       {"a\n", "a\nb\nc\n", "a\nc\n", false},
		"an inserted task is ticked":    {"a\n", "a\n- [ ] venue\n", "a\n- [x] venue\n", false},
		"a line is replaced once more":  {"one\n", "two\n", "three\n", false},
		"the line endings have changed": {"a\n", "a\nb\n", "a\r\nb\r\n", false},
	} {
		if got := takesBack(c.old, c.pulled, c.mine); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
