package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/kit/jsontext"
)

// operations has the function that carries out each of [api.All].
var operations = []operation{
	wholeOrLean(api.Get, get, leanGet),
	wholeOrLean(api.GetAll, getAll, leanGetAll),
	wholeOrLean(api.List, list, leanList),
	wholeOrLean(api.Wait, wait, leanWait),
	wholeOrLean(api.Log, log, leanLog),
	wholeOrLean(api.Diff, diff, leanDiff),
	wholeOrLean(api.Stats, stats, leanStats),
	wholeOrLean(api.Create, create, leanWrite(create)),
	wholeOrLean(api.Put, put, leanPut),
	wholeOrLean(api.Append, appendTo, leanWrite(appendTo)),
	wholeOrLean(api.Edit, edit, leanWrite(edit)),
	wholeOrLean(api.Patch, patch, leanWrite(patch)),
	wholeOrLean(api.Delete, remove, leanWrite(remove)),
	wholeOrLean(api.Move, move, leanWrite(move)),
	wholeOrLean(api.Revert, revert, leanWrite(revert)),
	wholeOrLean(api.RevertCommit, revertCommit, leanRevertCommit),
	wholeOrLean(api.Sources, sources, leanSources),
	wholeOrLean(api.Commit, commit, leanCommit),
	whole(api.Grep, grep),
	whole(api.Reserve, reserve),
	wholeOrLean(api.Take, take, leanTake),
	whole(api.Renew, renew),
	whole(api.Release, release),
	whole(api.Queue, queue),
	whole(api.Break, breakReservation),
	whole(api.Purge, purge),
	whole(api.Browse, browse),
	whole(api.History, history),
	whole(api.CommitOf, commitOf),
	whole(api.Queues, queues),

	whole(api.Send, sendMessage),
	whole(api.Say, say),
	whole(api.EditMessage, editMessage),
	whole(api.DeleteMessage, deleteMessage),
	whole(api.Typing, control(journal.Typing)),
	whole(api.Pause, pause),
	whole(api.Resume, resumeBot),
	whole(api.Stop, control(journal.Stop)),
	whole(api.Reset, control(journal.Reset)),
	whole(api.Bounce, bounce),
	whole(api.Claim, claim),
	whole(api.Conversations, conversations),
	whole(api.Timeline, timeline),
	whole(api.Failures, failures),
	whole(api.Retry, retry),
	whole(api.RetryAll, retryAll),
	whole(api.Dismiss, dismiss),
	whole(api.Deliver, deliver),
	whole(api.Status, status),
	whole(api.Usage, reportUsage),
	whole(api.Erase, erase),
}

type operation struct {
	api.Spec
	serve func(ctx context.Context, s Scope, body []byte) ([]byte, error)
}

type runFunc[Request, Answer any] = func(context.Context, Scope, Request) (Answer, error)

// whole is for an operation with one form of answer.
func whole[Request, Answer any](op api.Op[Request, Answer], run runFunc[Request, Answer]) operation {
	return operation{op.Spec, func(ctx context.Context, s Scope, body []byte) ([]byte, error) {
		request, err := api.Decode[Request](body)
		if err != nil {
			return nil, err
		}
		return encoded(run(ctx, s, request))
	}}
}

// wholeOrLean is for an operation that also has a lean answer.
func wholeOrLean[Request, Answer, Lean any](op api.Op[Request, Answer], run runFunc[Request, Answer], runLean runFunc[Request, Lean]) operation {
	return operation{op.Spec, func(ctx context.Context, s Scope, body []byte) ([]byte, error) {
		request, err := api.Decode[Request](body)
		isLean, optionErr := asksForLean(body)
		if err := cmp.Or(err, optionErr); err != nil {
			return nil, err
		}
		if isLean || asksForPart(request) {
			return encoded(runLean(ctx, s, request))
		}
		return encoded(run(ctx, s, request))
	}}
}

// asksForLean reads that one field of a request. Decoding it all again would take as long as the rest of a large write.
func asksForLean(body []byte) (bool, error) {
	members := []byte("{}")
	for name, value := range jsontext.Members(jsontext.OrEmptyObject(body)) {
		if strings.EqualFold(name, api.LeanField) {
			members = fmt.Appendf(nil, "{%q:%s}", api.LeanField, value)
		}
	}
	option, err := api.Decode[struct {
		Lean bool `json:"lean"`
	}](members)
	return option.Lean, err
}

func encoded[Answer any](answer Answer, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return jsontext.Marshal(answer)
}
