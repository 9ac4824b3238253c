// Package folder brings a folder and the documents under a prefix into agreement.
//
// An index remembers, for each path, the document as it was last listed and the base that the file came from.
// A sync compares the file and the document with that base, first changes the folder, and then commits.
// The gate does all merging.
//
// A file is replaced or removed only if the server has had its content, or once a copy has been set aside.
// A file that was ever ignored is sent only if the user names it, and a plan that looks like an accident only if it is confirmed.
// Nothing is written outside the folder or through a symbolic link. Each step is noted in the index before it
// is taken, so a sync can be killed at any point.
//
// It is not promised that a reader of the folder sees the files of one commit change at one moment, or that a
// write survives which reaches a file in the instant between its last check and its replacement.
package folder
