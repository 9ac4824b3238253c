package channel

import "testing"

func TestStoredIDsKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct {
		traits Traits
		id     string
		want   Address
	}{
		{Traits{Name: "telegram"}, "telegram:7", Address{Chat: "7"}},
		{Traits{Name: "telegram"}, "telegram:-100:dm5", Address{Chat: "-100", Thread: "dm5"}},
		{Traits{Name: "slack"}, "slack:C1:1700000000.000001", Address{Chat: "C1", Thread: "1700000000.000001"}},
		{Traits{Name: "whatsapp", HasAccounts: true}, "whatsapp:15550100:70", Address{Chat: "15550100", Account: "70"}},
		{Traits{Name: "whatsapp", HasAccounts: true}, "whatsapp:US.1:70", Address{Chat: "US.1", Account: "70"}},
		{Traits{Name: "whatsapp", HasAccounts: true}, "whatsapp:15550100", Address{Chat: "15550100"}},
	} {
		if got, ours := c.traits.address(c.id); !ours || got != c.want || c.traits.conversation(got) != c.id {
			t.Errorf("%s: got %+v, which is %s", c.id, got, c.traits.conversation(got))
		}
	}
}

func TestAnyAddressComesBackFromItsID(t *testing.T) {
	parts := []string{"", "a", ":", "a:", "!r:a.test:8448", "~", "~3A", "~7E3A", "~:", "%3A", "語"}
	for _, chat := range parts[1:] {
		for _, account := range parts {
			for _, thread := range parts {
				want := Address{Chat: chat, Account: account, Thread: thread}
				for _, traits := range []Traits{{Name: "x", HasAccounts: true}, {Name: "x", HasAccounts: account != ""}} {
					if got, ours := traits.address(traits.conversation(want)); !ours || got != want {
						t.Errorf("%+v came back as %+v", want, got)
					}
				}
			}
		}
	}
}
