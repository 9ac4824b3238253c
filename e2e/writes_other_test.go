//go:build !linux

package e2e

func (p *process) failWrites() (mend func()) {
	p.t.Skip("only Linux can limit the files of a process that is running")
	return nil
}
