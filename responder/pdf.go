package responder

// PDFs returns the PDFs of each message of [Turn.Prompt], by its index there, for a model that reads them.
func (t Turn) PDFs() [][]Attachment {
	var all [][]Attachment
	if t.System != "" {
		all = append(all, nil)
	}
	for _, run := range t.runs() {
		var pdfs []Attachment
		for _, m := range run {
			pdfs = append(pdfs, m.PDFs()...)
		}
		all = append(all, pdfs)
	}
	return all
}

// PDFs returns those of its attachments that are PDFs, and have their data or a URL.
func (m Message) PDFs() (pdfs []Attachment) {
	for _, a := range m.Attachments {
		if a.IsPDF() && a.HasContent() {
			pdfs = append(pdfs, a)
		}
	}
	return pdfs
}
