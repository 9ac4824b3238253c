package main

import "testing"

func TestACellCannotChangeTheRestOfItsRow(t *testing.T) {
	if got, want := cell("Ann\u202e\u2067\t\x1b[2J\nשלום"), "Ann \uFFFD[2J שלום"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
