package abi

import (
	"slices"
	"strings"
)

// looseNeeds is Needs as models write it.
type looseNeeds struct {
	Show    looseList `json:"show"`
	Write   looseList `json:"write"`
	Network looseList `json:"network"`
	Env     looseList `json:"env"`
}

// A looseList is a list of which a lone entry may stand without brackets.
type looseList []string

var needsDecoder = newDecoder[looseNeeds](map[string]string{"read": "show", "net": "network", "hosts": "network"})

func asList(raw []byte) []byte {
	if _, ok := scalar(raw); ok {
		return slices.Concat([]byte("["), raw, []byte("]"))
	}
	return raw
}

// parseNeeds returns nil if raw names nothing.
func parseNeeds(raw []byte) (*Needs, *Refusal) {
	if raw[0] != '{' {
		return nil, invalid(`needs must be an object such as {"show": ["~/notes"], "network": ["localhost:5432"]}, not %s`, excerpt(string(raw)))
	}
	loose, refusal := needsDecoder.decode(raw, (*looseNeeds).validate)
	if refusal != nil {
		refusal.Message = "needs: " + refusal.Message
		return nil, refusal
	}
	for i, name := range loose.Env {
		loose.Env[i] = strings.TrimPrefix(strings.TrimSpace(name), "$")
	}
	n := &Needs{Show: loose.Show.entries(), Write: loose.Write.entries(), Network: loose.Network.entries(), Env: loose.Env.entries()}
	if n.Len() == 0 {
		return nil, nil
	}
	return n, nil
}

// entries leaves out the empty strings, with which some models fill a list that they have no use for.
func (l looseList) entries() (all []string) {
	for _, entry := range l {
		if strings.TrimSpace(entry) != "" {
			all = append(all, entry)
		}
	}
	return all
}

func (n *looseNeeds) validate() *Refusal {
	const most, longest = 32, 4096
	all := slices.Concat(n.Show, n.Write, n.Network, n.Env)
	if len(all) > most {
		return Refuse(CodeLimit, "it has %d entries, past the limit of %d; name a folder in place of its files", len(all), most)
	}
	for _, entry := range all {
		if len(entry) > longest {
			return Refuse(CodeLimit, "an entry has %d bytes, past the limit of %d", len(entry), longest)
		}
		if strings.IndexByte(entry, 0) >= 0 {
			return invalid("%q contains a NUL byte", excerpt(entry))
		}
	}
	for _, entry := range n.Env {
		if name, _, hasValue := strings.Cut(entry, "="); hasValue {
			return invalid("env takes only the name %q; to set a variable, use the start's own env", excerpt(name))
		}
		if strings.ContainsAny(strings.TrimSpace(entry), "*, \t\n") {
			return invalid("env takes one whole name in each entry, not %q", excerpt(entry))
		}
	}
	return nil
}

// Len counts the entries.
func (n Needs) Len() int { return len(n.Show) + len(n.Write) + len(n.Network) + len(n.Env) }
