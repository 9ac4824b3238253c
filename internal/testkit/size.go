package testkit

import "os"

// Full reports whether FULL_TESTS is set, as it is in CI. Long runs are then made at their full size.
func Full() bool { return os.Getenv("FULL_TESTS") != "" }

// Size returns quick, unless the tests are [Full]. It is for a run whose greater size only tries more of the same.
func Size[T any](quick, full T) T {
	if Full() {
		return full
	}
	return quick
}
