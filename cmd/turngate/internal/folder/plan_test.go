package folder

import "testing"

func TestADocumentAndAFolderOfOneNameBlockNothing(t *testing.T) {
	stored := document{Version: 1}
	for had, shadowed := range map[string]string{"": "lib", "lib": "lib/reply.js", "lib/reply.js": "lib"} {
		entries := map[string]*entry{}
		var steps []step
		for _, key := range []string{"lib", "lib/reply.js", "library"} {
			entries[key] = &entry{Document: stored}
			if key == had {
				entries[key].Base = stored.asBase()
			} else {
				steps = append(steps, step{key: key, action: pull})
			}
		}
		holdClashes(steps, entries)
		held := only(steps, holdShadowed.is)
		if len(held) != 1 || held[0].key != shadowed || planned(held[0]).Kind != Skipped {
			t.Errorf("a folder with %q has the plan %+v", had, steps)
		}
	}
}
