package folder

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"

	"github.com/turngate/turngate/api"
)

// A notice is a hidden document beside one whose file can no longer be sent. It tells the other folders that theirs is
// out of date. Its ending makes it private, so it never becomes a file.
const noticeEnding = ".unsent" + stateDir

func noticeKey(key string) string {
	folder, name := path.Split(key)
	return folder + "." + name + noticeEnding
}

// noticeSubject returns the key that a notice is about, or "" for any other document.
func noticeSubject(key string) string {
	folder, name := path.Split(key)
	name, isNotice := strings.CutSuffix(name, noticeEnding)
	if !isNotice || len(name) < 2 || name[0] != '.' {
		return ""
	}
	return folder + name[1:]
}

// stranded returns the paths that were synced and no longer can be, with the reasons.
func (s *syncer) stranded() map[string]Change {
	found := map[string]Change{}
	if len(s.tree.unusable) == 0 {
		return found
	}
	for key, e := range s.index.Entries {
		if e.Base.Version == 0 || !e.Document.exists() {
			continue
		}
		for outer := range foldersOf(key + "/") {
			if c, unusable := s.tree.unusable[outer]; unusable && c.Note != noteVanished {
				found[outer] = Change{Failed, outer, c.Note + ". Until then, others keep the last version, and are told that it is out of date"}
			}
		}
	}
	return found
}

// postNotices gives each stranded path a notice, and takes back those of this folder that are no longer true.
func (s *syncer) postNotices(ctx context.Context) error {
	stranded := s.stranded()
	for key := range stranded {
		s.unsaved = s.unsaved || !s.index.Notices[key]
		s.index.Notices[key] = true
	}
	if len(s.index.Notices) > 0 && s.unsaved {
		if err := s.save(); err != nil {
			return err
		}
	}
	for key, trouble := range stranded {
		if err := s.setNotice(ctx, key, true, trouble.Note); isServerFault(err) {
			return err
		}
	}
	return s.withdrawNotices(ctx)
}

// withdrawNotices takes back those of this folder's notices that are no longer true.
func (s *syncer) withdrawNotices(ctx context.Context) error {
	stranded := s.stranded()
	for key := range maps.Clone(s.index.Notices) {
		if _, stands := stranded[key]; stands {
			continue
		}
		err := s.setNotice(ctx, key, false, "")
		if isServerFault(err) {
			return err
		}
		if err == nil { // After a refusal, the next sync tries again.
			delete(s.index.Notices, key)
			s.unsaved = true
		}
	}
	return nil
}

func isServerFault(err error) bool {
	return err != nil && api.ProblemOf(err).Status >= http.StatusInternalServerError
}

func (s *syncer) setNotice(ctx context.Context, key string, stands bool, reason string) (err error) {
	var posted document
	if e := s.index.Entries[noticeKey(key)]; e != nil {
		posted = e.Document
	}
	target, writer := api.Target{Path: s.index.Prefix + noticeKey(key)}, api.Writer{Agent: s.Agent}
	switch {
	case stands && !posted.exists():
		text := fmt.Sprintf("%s is out of date. The folder that has a newer one was told: %s.\n", path.Base(key), reason)
		_, err = api.Create.Do(ctx, s.Call, api.CreateRequest{Target: target, Body: api.BodyOf([]byte(text)), Writer: writer})
	case !stands && posted.exists():
		_, err = api.Delete.Do(ctx, s.Call, api.DeleteRequest{Target: target, Version: posted.Version, Writer: writer})
	}
	return err
}

func outdated(subject string, notice document) Change {
	return Change{Outdated, subject, fmt.Sprintf("it was changed%s in a way that cannot be synced, so you have an older version. The document %s says why",
		by(notice.Agent), notice.Path)}
}
