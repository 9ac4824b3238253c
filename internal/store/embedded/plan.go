package embedded

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
)

// planFile is in the data folder while a block is being overwritten.
const planFile = "overwriting"

// plan is the records to blank in one block.
type plan struct {
	Block block
	Seqs  []uint64 // sorted
}

// carryOut stores a plan, and then finishes it. One that failed earlier comes first, since there is one file for them.
func (o *overwriter) carryOut(p plan) error {
	if err := o.finishPlan(); err != nil {
		return err
	}
	data, _ := json.Marshal(p) // No field can fail.
	if err := errors.Join(o.dir.WriteFile(planFile, data, 0o600), o.sync(planFile), o.syncFolder()); err != nil {
		return err
	}
	return o.finishPlan()
}

// finishPlan blanks what the stored plan names, if there is one. It may be cut off and repeated at any point.
func (o *overwriter) finishPlan() error {
	data, err := o.dir.ReadFile(planFile)
	if err != nil {
		return unlessGone(err)
	}
	var p plan
	if json.Unmarshal(data, &p) == nil { // A plan that was not stored whole was not begun.
		if err := unlessGone(o.blank(p)); err != nil {
			return err
		}
	}
	return o.dir.Remove(planFile)
}

// blank reads and writes through one open file, so that the offsets hold even if NATS replaces the block meanwhile.
func (o *overwriter) blank(p plan) error {
	file, err := o.dir.OpenFile(string(p.Block), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(file)
	for offset, r := range recordsIn(data) {
		if _, planned := slices.BinarySearch(p.Seqs, r.seq()); planned && err == nil {
			_, err = file.WriteAt(p.Block.blank(r), int64(offset))
		}
	}
	return errors.Join(err, file.Sync(), file.Close())
}

func (o *overwriter) sync(name string) error {
	file, err := o.dir.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// syncFolder makes a new file's name last, on the systems that need and allow that.
func (o *overwriter) syncFolder() error {
	folder, err := o.dir.Open(".")
	if err != nil {
		return err
	}
	_ = folder.Sync() // Windows refuses it.
	return folder.Close()
}
