package folder

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// withhold notes what the scan has found ignored, and marks the files that once were and no longer are.
// Anyone can rewrite a .gitignore, so the loss of a pattern is no permission to send what it kept out.
// Before is the scan before the last in this sync, if any. Its rules hold for files that have appeared since.
func (s *syncer) withhold(before *tree) {
	withheld := maps.Clone(s.index.Withheld)
	maps.Copy(withheld, s.tree.excluded)
	type identity struct {
		name  string
		inode uint64
	}
	known := map[identity]bool{}
	for key, inode := range withheld {
		known[identity{path.Base(key), inode}] = inode != 0
	}
	inUse := map[string]bool{}
	for key, f := range s.tree.files {
		if e := s.index.Entries[key]; e != nil && e.Base.Version > 0 {
			continue
		}
		_, isListed := withheld[key]
		hasMoved := known[identity{path.Base(key), f.stamp.Inode}]
		if isListed || hasMoved || before != nil && !before.files[key].exists() && before.ignores(key) {
			withheld[key] = f.stamp.Inode
		}
		if root := rootIn(withheld, key); root != "" {
			inUse[root] = true
			if !s.releases(root, key) {
				f.withheld = strings.TrimSuffix(root, "/")
				s.tree.files[key] = f
			}
		}
	}
	maps.DeleteFunc(withheld, func(root string, _ uint64) bool { return !inUse[root] && s.tree.outlives(root) })
	s.unsaved = s.unsaved || !maps.Equal(withheld, s.index.Withheld)
	s.index.Withheld = withheld
}

// rootIn returns the withheld path that is a file, or a folder around it, or "".
func rootIn(withheld map[string]uint64, key string) string {
	for folder := range foldersOf(key) {
		if _, found := withheld[folder+"/"]; found {
			return folder + "/"
		}
	}
	if _, found := withheld[key]; found {
		return key
	}
	return ""
}

// releases reports whether --mine names a withheld file. A folder further out does not, since it is named for other reasons too.
func (s *syncer) releases(root, key string) bool {
	return slices.ContainsFunc(s.Mine, func(mine string) bool {
		return isWithin(key, mine) && isWithin(keyOf(mine), strings.TrimSuffix(root, "/"))
	})
}

// outlives reports whether a withheld path that holds no file back can be forgotten. One that
// is gone and no longer ignored is remembered, since an editor or git may be about to put it back.
func (t *tree) outlives(root string) bool {
	if _, isIgnored := t.excluded[root]; isIgnored {
		return false
	}
	return t.files[root].exists() || t.folders[strings.TrimSuffix(root, "/")].name != "" || t.ignores(root)
}
