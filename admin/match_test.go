package admin

import "testing"

func TestASearchMatchesWhatPeopleType(t *testing.T) {
	for _, c := range []struct {
		search, id, name string
		want             bool
	}{
		{"+91 98000", "whatsapp:919800012345", "", true},
		{"0091-98000 12345", "whatsapp:919800012345", "", true},
		{"098000 12345", "whatsapp:919800012345", "", true},
		{"९८००० १२३४५", "whatsapp:919800012345", "", true},
		{"\u202a+1 (415) 555‑0100\u202c", "sms:14155550100", "", true},
		{"4155550100", "sms:+1 (415) 555-0100", "", true},
		{"+49 (0)170 123", "wa:+491701234567", "", true},
		{"+91 98001", "whatsapp:919800012345", "", false},
		{"007", "guest-7", "", false},
		{"+", "guest-7", "", false},
		{"(0)", "guest-7", "", false},
		{"BOB ", "bob", "", true},
		{"sharma priya", "c", "Priya Sharma", true},
		{"priya patel", "c", "Priya Sharma", false},
		{"jose", "c", "José", true},
		{"JOSE\u0301", "c", "José", true},
		{"STRAUSS", "c", "Strauß", true},
		{"ΝΙΚΟΣ", "c", "Νίκος", true},
		{"ольга", "c", "Ольга", true},
		{"IŞIK", "c", "Işık", true},
		{"ismail", "c", "İsmail", true},
		{"o'brien", "c", "O’Brien", true},
		{"محمد", "c", "مُحَمَّد", true},
		{"प्रिया", "c", "प्रिया शर्मा", true},
		{"समन", "c", "सुमन", false},
		{"田中 太郎", "c", "田中太郎", true},
	} {
		p := patternOf(c.search)
		if got := p.matchesID(c.id) || p.matchesName(c.name); got != c.want {
			t.Errorf("%q finds %q of %q: %t", c.search, c.name, c.id, got)
		}
	}
}

func TestACursorOutlastsTheBitsThatItHas(t *testing.T) {
	for _, moment := range []uint64{9, 1<<momentBits - 1, 1 << momentBits, 1<<placeBits + 5, 1 << 45} {
		for _, since := range []uint64{0, 1, 1<<momentBits - 1} {
			want := cursor{moment: moment, before: moment - 7}
			number := want.next(want.before)
			if got := parseCursor(number, moment+since); got != want || number >= 1<<53 {
				t.Errorf("after %d entries, %d reads as %+v and not %+v", since, number, got, want)
			}
		}
	}
}
