// Package workfile keeps a document in a file, beside a note of the version
// that it came from, so that an agent with only a shell cannot forget its base.
package workfile

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
)

const noteFormat = 1

// note is a stored format, listed in docs/storage.md.
type note struct {
	Format  int    `json:"format"`
	Path    string `json:"path"`
	Version uint64 `json:"version"`
	SHA256  string `json:"sha256"` // of that version, to tell whether the file has changed
	// Copy is random, so that two copies with the same change are not taken for one retry.
	Copy string `json:"copy"`
}

func notePath(file string) string {
	return filepath.Join(filepath.Dir(file), "."+filepath.Base(file)+".turngate")
}

func sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// readNote returns a file's note, or the zero note.
func readNote(file string) (n note, err error) {
	data, err := os.ReadFile(notePath(file))
	if errors.Is(err, fs.ErrNotExist) {
		return n, nil
	}
	if err == nil && (json.Unmarshal(data, &n) != nil || n.Format != noteFormat) {
		err = fmt.Errorf("%s is damaged, or from a newer turngate. %s Name the document's path, if that is not the file's", notePath(file), startOver(file, pathFor(file)))
	}
	return n, err
}

func writeNote(file, path string, version uint64, content []byte) (note, error) {
	n := note{Format: noteFormat, Path: path, Version: version, SHA256: sum(content), Copy: rand.Text()}
	data, err := json.Marshal(n)
	if err != nil {
		return n, err
	}
	return n, os.WriteFile(notePath(file), data, 0o666)
}

// save writes the content before its note. If it stops between them, the base
// is too old, which leads to a refusal and not to an overwrite.
func save(file string, v api.Version) error {
	content, err := v.Bytes()
	if err != nil {
		return err
	}
	if err := os.WriteFile(file, content, 0o666); err != nil {
		return err
	}
	_, err = writeNote(file, v.Path, v.Version, content)
	return err
}

// Pull writes a document to a file. It refuses to replace unpushed
// changes unless forced, and then returns the name of their backup.
func Pull(ctx context.Context, caller api.Caller, path, file string, force bool) (v api.Version, backup string, err error) {
	if v, err = api.Get.Do(ctx, caller, api.GetRequest{Target: api.Target{Path: path}}); err != nil {
		if p, ok := errors.AsType[*api.Problem](err); ok && p.Status == http.StatusNotFound && isNoted(file, path) {
			p.Detail += ". " + createAgain(file, path)
		}
		return v, "", err
	}
	pulled, err := v.Bytes()
	if err != nil {
		return v, "", err
	}
	n, _ := readNote(file) // A file without a good note counts as changed.
	if mine, err := os.ReadFile(file); err == nil && sum(mine) != n.SHA256 && !bytes.Equal(mine, pulled) {
		if !force {
			return v, "", errUnpushed(file, v.Path, n)
		}
		if backup, err = setAside(file, mine); err != nil {
			return v, "", err
		}
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return v, "", err
	}
	return v, backup, save(file, v)
}

func isNoted(file, path string) bool {
	n, _ := readNote(file)
	_, err := os.Stat(file)
	return err == nil && n.Path == path
}

func setAside(file string, content []byte) (string, error) {
	backup, err := os.CreateTemp(filepath.Dir(file), filepath.Base(file)+".mine-*")
	if err != nil {
		return "", err
	}
	_, err = backup.Write(content)
	return backup.Name(), errors.Join(err, backup.Close())
}

// ErrUnchanged means that a file is as it was pulled, so nothing was pushed.
var ErrUnchanged = errors.New("nothing to push")

// Push writes a file over the version that it was pulled from. One that was
// never pulled, or whose document has been deleted, creates the document at path.
// After a merge the file has the result.
func Push(ctx context.Context, caller api.Caller, file, path string, merge bool, writer api.Writer) (v api.Version, err error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return v, err
	}
	n, err := baseOf(file, path)
	if err != nil {
		return v, err
	}
	if path == "" && n.Version > 0 && n.SHA256 == sum(content) {
		if writer.Reservation != "" { // The write would have released it.
			_, err = api.Release.Do(ctx, caller, api.ReleaseRequest{Target: api.Target{Path: n.Path}, Reservation: writer.Reservation})
		}
		return v, cmp.Or(err, ErrUnchanged)
	}
	if writer.IdempotencyKey == "" { // Pushing again after a lost answer is then safe.
		writer.IdempotencyKey = n.Copy + sum(content)
	}
	target, body := api.Target{Path: n.Path}, api.BodyOf(content)
	if n.Version > 0 {
		v, err = api.Put.Do(ctx, caller, api.PutRequest{Target: target, Version: n.Version, Body: body, Merge: merge, Writer: writer})
	}
	if refusal, ok := errors.AsType[*gate.Refusal](err); n.Version == 0 || path != "" && ok && refusal.Reason == gate.Deleted {
		v, err = api.Create.Do(ctx, caller, api.CreateRequest{Target: target, Body: body, Writer: writer})
	}
	if err != nil {
		return v, withAdvice(err, file, merge, writer.Reservation)
	}
	return v, pushed(file, content, v)
}

func baseOf(file, path string) (note, error) {
	n, err := readNote(file)
	switch {
	case err != nil:
		return n, err
	case n.Path == "" && path == "":
		return n, fmt.Errorf("%s was not pulled, so name the path of its document, as in %s", file, Command("push", []string{file, pathFor(file)}))
	case path == "" || path == n.Path:
		return n, nil
	case n.Version > 0:
		return n, fmt.Errorf("%s was pulled from %s. Run %s to write it there, or push a copy of it to %s", file, n.Path, Command("push", []string{file}), path)
	}
	return writeNote(file, path, 0, nil)
}

func pushed(file string, content []byte, v api.Version) error {
	if !v.Merged {
		_, err := writeNote(file, v.Path, v.Version, content)
		return err
	}
	if now, err := os.ReadFile(file); err != nil || !bytes.Equal(now, content) {
		// The old base is dropped, since a merge from it would repeat the change that has just landed.
		_, err = writeNote(file, v.Path, 0, nil)
		return errors.Join(fmt.Errorf("the push was merged, but %s changed meanwhile and was left alone. %s", file, startOver(file, v.Path)), err)
	}
	return save(file, v)
}
