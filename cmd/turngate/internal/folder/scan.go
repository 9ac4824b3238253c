package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/turngate/turngate/cmd/turngate/internal/ignore"
)

// file is a regular file. It is zero if there is none.
type file struct {
	// name is the path in the folder, spelt as on the disk.
	name       string
	mode       fs.FileMode
	stamp      stamp
	executable bool
	sum        string
	// withheld is the file's key, or that of a folder around it, if that was once ignored.
	withheld string
}

func (f file) exists() bool { return f.name != "" }

type subfolder struct {
	name  string
	rules ignore.Rules
	// changed is when a name in it last came or went.
	changed int64
}

// tree is what a scan has found, by key.
type tree struct {
	files   map[string]file
	folders map[string]subfolder // "." is the top
	copies  map[string]bool
	// excluded has the inode of each path that is ignored. A folder's key ends in a slash.
	excluded map[string]uint64
	// repositories has the git working trees by their tops. One around the folder counts as beginning at ".".
	repositories map[string]repository
	// unusable is what is there but cannot be synced. Neither it nor anything under it counts as deleted.
	unusable map[string]Change
}

func (d *disk) scan() (*tree, error) {
	t := &tree{
		files: map[string]file{}, folders: map[string]subfolder{}, copies: map[string]bool{},
		excluded: map[string]uint64{}, repositories: map[string]repository{}, unusable: map[string]Change{},
	}
	rules, err := t.readSurroundings(d.Name())
	if err != nil {
		return t, err
	}
	return t, t.walk(d.Root, ".", rules)
}

func (t *tree) walk(dir *os.Root, name string, rules ignore.Rules) error {
	infos, changed, err := readFolder(dir)
	if err != nil {
		return err
	}
	within := strings.TrimPrefix(name+"/", "./")
	if slices.ContainsFunc(infos, func(info fs.FileInfo) bool { return info.Name() == gitName }) {
		found, err := readRepository(dir.Name())
		if err != nil {
			return err
		}
		t.repositories[keyOf(name)] = found
		for _, patterns := range found.exclude {
			rules = rules.With(keyOf(within), patterns)
		}
	}
	for _, ruleFile := range ruleFiles(infos) {
		patterns, err := dir.ReadFile(ruleFile)
		if err != nil {
			return err
		}
		rules = rules.With(keyOf(within), patterns)
	}
	t.folders[keyOf(name)] = subfolder{name, rules, changed}
	for _, info := range infos {
		t.add(dir, within+info.Name(), info, rules)
	}
	return nil
}

// ruleFiles returns a folder's .gitignore, and then its copies.
// A conflict over that file must not get anything sent that the folder's own version kept out.
func ruleFiles(infos []fs.FileInfo) (names []string) {
	for _, info := range infos {
		ending, named := strings.CutPrefix(info.Name(), ignore.File)
		if named && info.Mode().IsRegular() && (ending == "" || isCopy(ending)) {
			names = append(names, info.Name())
		}
	}
	slices.Sort(names)
	return names
}

func readFolder(dir *os.Root) (infos []fs.FileInfo, changed int64, _ error) {
	f, err := dir.Open(".")
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = f.Close() }()
	if infos, err = f.Readdir(0); err != nil {
		return nil, 0, err
	}
	own, err := f.Stat()
	if err != nil {
		return nil, 0, err
	}
	return infos, stampOf(own).Changed, nil
}

var errTwoForms = errors.New("two names here differ only in their Unicode form")

func (t *tree) add(dir *os.Root, name string, info fs.FileInfo, rules ignore.Rules) {
	key := keyOf(name)
	switch excluded := rules.Exclude(key, info.IsDir()); {
	case isCopy(info.Name()):
		t.copies[key] = true
	case isPrivate(info.Name()):
	case excluded && info.IsDir():
		t.excluded[key+"/"] = 0
	case excluded:
		t.excluded[key] = stampOf(info).Inode
	case t.files[key].exists() || t.folders[key].name != "":
		t.unusable[key] = failure(key, errTwoForms)
	case info.IsDir():
		if err := t.enter(dir, name, rules); err != nil {
			t.unusable[key] = failure(key, err)
		}
	case info.Mode().IsRegular():
		t.files[key] = file{name: name, mode: info.Mode(), stamp: stampOf(info), executable: isExecutable(info.Mode())}
	default:
		t.unusable[key] = Change{Skipped, key, "it is a symbolic link or a special file, and those are not synced. Put a file in its place, or list it in .gitignore"}
	}
}

func (t *tree) enter(parent *os.Root, name string, rules ignore.Rules) error {
	dir, err := parent.OpenRoot(path.Base(name))
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return t.walk(dir, name, rules)
}

// ignores reports whether the rules exclude a path, which need not exist.
func (t *tree) ignores(key string) bool {
	rules := t.folders["."].rules
	for folder := range foldersOf(key) {
		if rules.Exclude(folder, true) {
			return true
		}
		if found, ok := t.folders[folder]; ok {
			rules = found.rules
		}
	}
	return rules.Exclude(key, false)
}

// changedAround returns when a name last came or went in the nearest folder that a path still has.
func (t *tree) changedAround(key string) int64 {
	changed := t.folders["."].changed
	for folder := range foldersOf(key) {
		if found, ok := t.folders[folder]; ok {
			changed = found.changed
		}
	}
	return changed
}

// hides reports whether a path is, or is under, something that cannot be synced.
func (t *tree) hides(key string) bool {
	for folder := range foldersOf(key + "/") {
		if _, found := t.unusable[folder]; found {
			return true
		}
	}
	return false
}

// stamp is what the file system says of a file. A write changes it, unless the clock has not ticked since the last.
type stamp struct {
	Size, Modified int64
	// Changed is the time of the last change that no program can set back, where there is one.
	Changed int64
	Inode   uint64
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	s.Changed, s.Inode = changeOf(info)
	return s
}
