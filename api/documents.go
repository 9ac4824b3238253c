package api

import (
	"reflect"
	"slices"

	"github.com/turngate/turngate/gate"
)

// The operations on documents. Their descriptions are written for a model.
var (
	Get = define[GetRequest, Version](reading("get", leanDocument,
		"Read a document, or some of its lines. Keep the version: put, patch and delete need it."))
	GetAll = define[GetAllRequest, Documents](reading("get_all", reflect.TypeFor[LeanDocuments](),
		"Read several documents as of one moment."))
	List = define[ListRequest, gate.Listing](reading("list", reflect.TypeFor[LeanListing](),
		"List documents. For more, send next as after."))
	Wait = define[WaitRequest, gate.Listing](reading("wait", reflect.TypeFor[LeanListing](),
		"Wait for a change after since, or from now, and list as list does. Empty means that the time ran out."))
	Grep = define[GrepRequest, Found](reading("grep", nil,
		"Find the lines that have a pattern, in all documents or some."))
	Log = define[LogRequest, gate.Trail](reading("log", nil,
		"List versions and refused writes, newest first. For more, send next as before."))
	Diff = define[DiffRequest, gate.Difference](reading("diff", reflect.TypeFor[LeanDifference](),
		"Compare two versions, by default the last two."))
	Sources = define[VersionRequest, gate.Provenance](reading("sources", reflect.TypeFor[LeanProvenance](),
		"List what a document was made from."))
	Stats = define[StatsRequest, gate.Stats](reading("stats", reflect.TypeFor[LeanStats](),
		"Show conflicts and wasted tokens by document and agent."))

	Create = define[CreateRequest, Version](writing("create", leanDocument,
		"Create a document at a free path."))
	Put = define[PutRequest, Version](writing("put", leanDocument,
		"Replace a whole document, unless it has changed since the version that you read. Prefer append or edit."))
	Append = define[AppendRequest, Version](writing("append", leanDocument,
		"Add text to the end. Give the version that you last saw, to be shown others' changes."))
	Edit = define[EditRequest, Version](writing("edit", leanDocument,
		"Replace passages, all or none. Give the version that you last saw, to be shown others' changes."))
	Patch = define[PatchRequest, Version](writing("patch", leanDocument,
		"Change values in a JSON document, unless they have changed since the version that you read."))
	Delete = define[DeleteRequest, Version](writing("delete", leanDocument,
		"Delete a document, if it is still at the version that you read."))
	Move = define[MoveRequest, Version](writing("move", leanDocument,
		"Move a document to a new path, with its history."))
	Revert = define[RevertRequest, Version](writing("revert", leanDocument,
		"Undo what one version changed, keeping later changes. Reverting a delete restores the document."))
	RevertCommit = define[RevertRequest, Reverted](writing("revert_commit", reflect.TypeFor[LeanReverted](),
		"Revert a version's whole commit."))
	Commit = define[CommitRequest, Committed](writing("commit", reflect.TypeFor[LeanCommitted](),
		"Make all the writes or none, if depends_on is still current. They go stale when it changes."))

	Reserve = define[ReserveRequest, gate.Reservation](writing("reserve", nil,
		"Wait for your turn before long work on a document. Then read it, and write with the token as reservation. Others cannot write until then."))
	Take = define[TakeRequest, Task](writing("take", reflect.TypeFor[LeanTask](),
		"Hold the next free task under prefix. Write with the token as reservation. Delete or move it when done."))
	Renew = define[RenewRequest, gate.Reservation](writing("renew", nil,
		"Extend your reservation before it expires."))
	Release = define[ReleaseRequest, struct{}](writing("release", nil,
		"Give up your reservation without writing."))
	Queue = define[Target, gate.Queue](reading("queue", nil,
		"Show who holds a document, and who waits for it."))

	Break = define[BreakRequest, gate.Ticket](writing("break", nil,
		"End a reservation without its token, so that the next waiter gets its turn."))
	Purge = define[Target, struct{}](writing("purge", nil,
		"Erase all of a document's versions, reservations and refusals. This cannot be undone."))
	Browse = define[BrowseRequest, Folder](reading("browse", nil,
		"List the folders and the documents directly under a prefix. For more, send next as after."))
	History = define[HistoryRequest, gate.History](reading("history", nil,
		"List a document's log with the lines that each version added and removed, or search those. For more, send next as before."))
	CommitOf = define[CommitOfRequest, gate.Trail](reading("commit_of", nil,
		"List the versions that were written together with one."))
	Queues = define[QueuesRequest, QueueList](reading("queues", nil,
		"List the reserved documents, the longest queue first."))

	// Gate is the operations on documents.
	Gate = slices.Concat(Tools, []Spec{Break.Spec, Purge.Spec, Browse.Spec, History.Spec, CommitOf.Spec, Queues.Spec})
	// Tools is those that a model is offered. The others are for operators: they override the gate, or look into it.
	Tools = []Spec{
		Get.Spec, Create.Spec, Put.Spec, Append.Spec, Edit.Spec, Patch.Spec, Delete.Spec,
		GetAll.Spec, Commit.Spec, Move.Spec, Revert.Spec, RevertCommit.Spec, Sources.Spec,
		List.Spec, Grep.Spec, Wait.Spec, Log.Spec, Diff.Spec, Stats.Spec, Reserve.Spec, Take.Spec, Renew.Spec, Release.Spec, Queue.Spec,
	}
)

var leanDocument = reflect.TypeFor[LeanDocument]()

func reading(name string, lean reflect.Type, description string) Spec {
	return Spec{Group: GateGroup, Name: name, Description: description, Lean: lean, ReadOnly: true}
}

func writing(name string, lean reflect.Type, description string) Spec {
	return Spec{Group: GateGroup, Name: name, Description: description, Lean: lean}
}
