// Package browser decides what a page may do with the token of one conversation.
//
// A token is a signature and is stored nowhere, so every worker takes it and none can revoke it. What a page
// sends and sees is copied field by field, so a field that is added to a record stays hidden until it is named here.
package browser
