// Package models holds the models that settings can choose.
//
// Each one returns only text that was meant for the person, and gives an error
// the cause that decides how the turn is tried again. None waits or
// shortens a prompt: the worker does that. Providers share no error codes,
// so a cause is often read from the wording, and an unknown wording gets the
// cause of its status.
package models
