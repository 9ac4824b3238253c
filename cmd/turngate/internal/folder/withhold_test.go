package folder

import "testing"

func TestAFileThatWasIgnoredStaysUntilItIsNamed(t *testing.T) {
	shared := files{".gitignore": ".env\nkeys/\n", "app/a": "a"}
	srv, ann, bob := startTeam(t, shared)
	ann.write(files{"app/.env": "secret", "keys/1": "k", "keys/2": "k"}).syncs()
	bob.write(files{".gitignore": "node_modules\n"}).mustSync()
	ann.says("--mine keys", "pulled .gitignore", "conflict app/.env", "conflict keys")
	ann.confirming().insisting(".", "app").syncs("conflict app/.env", "conflict keys")

	ann.remove("app/.env").syncs("conflict keys")
	ann.write(files{"app/.env": "again", "keys/3": "k"}).syncs("conflict app/.env", "conflict keys")
	ann.rename("app", "web").syncs("conflict keys", "conflict web/.env", "moved web/a")
	bob.write(files{"web/.env": "bob's"}).mustSync()
	ann.syncs("conflict keys", "conflict web/.env")
	srv.holds(bob.files())

	ann.insisting("keys/1").syncs("conflict keys", "sent keys/1", "conflict web/.env")
	ann.write(files{".gitignore": "node_modules\n.env\n"}).insisting("keys").syncs("sent .gitignore", "sent keys/2", "sent keys/3")
	ann.write(files{"keys/4": "k"}).syncs("sent keys/4")
}

func TestASecretThatAppearsWhileItsPatternIsPulledAwayStays(t *testing.T) {
	_, ann, bob := startTeam(t, files{".gitignore": ".env\n"})
	bob.write(files{".gitignore": "\n"}).mustSync()
	ann.intercepting("get_all", func(send func() error) error {
		ann.write(files{".env": "secret"})
		return send()
	}).syncs("conflict .env", "pulled .gitignore")
}

func TestLitterIsLeftOutUnlessAPatternAsksForIt(t *testing.T) {
	_, ann, _ := startTeam(t, nil)
	for _, name := range []string{".DS_Store", "d/._a", "d/.a.md.swp", "a~", ".#a", "#a#", ".~lock.a.odt#", "~$a.docx", "Thumbs.db", "Cargo.lock"} {
		ann.write(files{name: name})
	}
	ann.syncs("sent Cargo.lock")
	ann.write(files{"e/.gitignore": "!*~\n", "e/b~": "b"}).syncs("sent e/.gitignore", "sent e/b~")
}

func TestGitsOtherPatternsHoldToo(t *testing.T) {
	srv, ann, _ := startTeam(t, nil)
	ann.git("init")
	ann.write(files{".git/info/exclude": "private\n", ".gitignore": "*.key\n/in/top\n/shared/*\n", "private": "p"}).syncs("sent .gitignore")
	ann.git("add", ".")
	ann.git("commit", "-m", "first")

	linked := srv.agent("linked")
	ann.git("worktree", "add", linked.path("tree"))
	for prefix, dir := range map[string]string{"a": ann.path("in"), "b": ann.path("shared"), "c": linked.path("tree/in")} {
		inner := srv.agent("inner")
		inner.Dir, inner.Prefix = dir, &prefix
		inner.write(files{"private": "p", "d/a.key": "k", "d/top": "t"})
		if prefix != "b" {
			inner.write(files{"top": "t"})
		}
		inner.syncs("sent d/top")
	}
}

func TestTheUsersOwnIgnoreFileHoldsInARepository(t *testing.T) {
	_, ann, _ := startTeam(t, nil)
	ann.git("init")
	ann.git("config", "core.excludesFile", ".git/mine")
	ann.write(files{".git/mine": ".env*", ".git/info/exclude": "!.env.example\n", ".env": "secret", ".env.example": "none"}).syncs("sent .env.example")
}
