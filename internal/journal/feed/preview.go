package feed

// Preview is the words of a draft that a watcher may show. The zero value has none.
type Preview struct {
	Text  string
	draft string
	next  int
}

// Apply takes the next event. A preview stops growing once a delta has been missed, since its words would have a hole.
func (p *Preview) Apply(event Event) {
	switch {
	case event.Kind == Waiting, event.Kind == Changed:
	case event.Kind != Delta:
		*p = Preview{}
	case event.Index == 0:
		*p = Preview{Text: event.Text, draft: event.Draft, next: 1}
	case event.Draft == p.draft && event.Index == p.next:
		p.Text, p.next = p.Text+event.Text, p.next+1
	}
}
