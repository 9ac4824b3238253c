package folder

import (
	"errors"

	"github.com/turngate/turngate/gate"
)

// action is what one path needs.
type action int

const (
	nothing action = iota
	// These change only the index.
	adopt  // the file has the document's content
	accept // the user keeps a file that was restored
	forget // neither side has the path
	// These change the folder.
	pull
	restore  // a pull of a file that was deleted here and changed there
	setAside // a pull after the file has been copied
	follow   // a changed file takes the name that its document has moved to
	remove
	// These are writes of a commit.
	create
	update
	deleteDocument
	move
	// These wait for the user.
	holdDeleted
	holdLost
	holdRefused
	holdClash
	holdShadowed // the server has both a document and a folder of one name
	holdWithheld // the file was ignored, and no longer is
	holdRestored
	holdRenamed // the file was renamed here, and its document was deleted or moved elsewhere
)

func (a action) changesFolder() bool { return pull <= a && a <= remove }
func (a action) writes() bool        { return create <= a && a <= move }

// facts are all that the action for a path depends on.
type facts struct {
	file file
	doc  document
	base base
	// restored says that the file is back after a conflict with its delete.
	restored bool
	// mine says that the user wants the folder's side to stand.
	mine bool
	// refusal is why a write of this sync was refused, if sending it again would not help.
	refusal *gate.Refusal
}

func (f facts) docIsAhead() bool {
	return f.base.Merged || f.base.Lost || f.doc.Version != f.base.Version
}

// needsSum reports whether the action depends on a content that has not been read.
func (f facts) needsSum() bool {
	fileDiffers := f.file.sum != f.base.Sum || f.base.Lost
	return f.doc.exists() && f.doc.Sum == "" && f.docIsAhead() && fileDiffers
}

func (f facts) decide() action {
	wanted := f.wanted()
	switch {
	case !wanted.writes() || f.refusal == nil:
		return wanted
	case wanted == update && !errors.Is(f.refusal, gate.ErrReserved):
		return setAside
	}
	return holdRefused
}

func (f facts) wanted() action {
	switch {
	case !f.file.exists():
		return f.withoutFile()
	case f.file.withheld != "" && (!f.doc.exists() || f.file.sum != f.doc.Sum):
		return holdWithheld
	case !f.doc.exists():
		return f.withoutDocument()
	case f.docIsAhead():
		return f.withNewerDocument()
	case f.file.sum != f.base.Sum || f.file.executable != f.base.Executable:
		return update
	case f.restored && f.mine:
		return accept
	case f.restored:
		return holdRestored
	}
	return nothing
}

func (f facts) withoutFile() action {
	switch {
	case !f.doc.exists():
		return forget
	case f.base.Version == 0 || f.base.Lost:
		return pull
	case f.mine || !f.docIsAhead() || f.doc.Sum == f.base.Sum && f.base.Left == "":
		return deleteDocument
	}
	return restore
}

func (f facts) withoutDocument() action {
	switch {
	case f.base.Version == 0:
		return create
	case !f.base.Lost && f.file.sum == f.base.Sum:
		return remove
	case f.mine:
		return create
	case f.base.Lost:
		return holdLost
	}
	return holdDeleted
}

func (f facts) withNewerDocument() action {
	switch {
	case f.file.sum == f.doc.Sum && f.file.executable == f.doc.Executable:
		return adopt
	case f.file.sum == f.doc.Sum, f.file.sum == f.base.Sum && !f.base.Lost:
		return pull
	case f.mine:
		return update
	case f.base.Lost:
		return holdLost
	case f.base.Version == 0 || f.base.Unsure:
		return setAside
	}
	return update
}

// executable returns the bit that a pull gives the file. One that was changed here stays, and is sent next.
func (f facts) executable() bool {
	if f.file.exists() && f.file.executable != f.base.Executable {
		return f.file.executable
	}
	return f.doc.Executable
}
