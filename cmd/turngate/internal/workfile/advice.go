package workfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
)

// Each error here names one command, which either works or leads to `pull --force`. That always works, so the advice has an end.

var plainWord = regexp.MustCompile(`^[\pL\pN_./:=@+-]+$`)

// Command returns a doc command in backquotes, ready to be pasted into a shell.
func Command(verb string, args []string, flags ...string) string {
	words := slices.Concat([]string{verb}, args, flags)
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		words = slices.Concat([]string{verb}, flags, []string{"--"}, args)
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return "`turngate doc " + strings.Join(words, " ") + "`"
}

// pathFor guesses the path of a file's document.
func pathFor(file string) string {
	if !filepath.IsLocal(file) {
		return filepath.Base(file)
	}
	return filepath.ToSlash(filepath.Clean(file))
}

func startOver(file, path string) string {
	return fmt.Sprintf("Run %s, which gets the current version and keeps yours in a file beside it.", Command("pull", []string{path, file}, "--force"))
}

func createAgain(file, path string) string {
	return fmt.Sprintf("To create the document from your file, name its path: %s.", Command("push", []string{file, path}))
}

// errUnpushed refuses a pull. Only a file that came from the same document can be merged with it.
func errUnpushed(file, path string, n note) error {
	if n.Version == 0 || n.Path != path {
		return fmt.Errorf("%s was not pulled from %s, and differs from it. %s", file, path, startOver(file, path))
	}
	return fmt.Errorf("%s has changes that were not pushed. Run %s, which also brings the file up to date. To set them aside instead, pull with --force",
		file, Command("push", []string{file}, "--merge"))
}

// withAdvice replaces what the gate advises after a conflict, which is meant for a writer that names its base itself.
func withAdvice(err error, file string, merged bool, reservation string) error {
	p, ok := errors.AsType[*api.Problem](err)
	if !ok || !errors.Is(p, gate.ErrConflict) {
		return err
	}
	next := startOver(file, p.Path)
	if p.Reason == gate.Deleted {
		next = createAgain(file, p.Path)
	} else if p.Reason == gate.Stale && !merged {
		flags := []string{"--merge"}
		if reservation != "" {
			flags = append(flags, "--reservation", reservation)
		}
		next = fmt.Sprintf("Run %s to combine the two changes.", Command("push", []string{file}, flags...))
	}
	p.Next = "Your file is untouched. " + next
	p.Detail = p.Refusal.Error()
	return p
}
