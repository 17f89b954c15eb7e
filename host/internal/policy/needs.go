package policy

import (
	"fmt"

	"github.com/shellhost/shellhost/host/internal/environ"
)

// CheckPassable refuses a name whose variable has a token of the host's own.
func (p *Policy) CheckPassable(names []string) error {
	for _, name := range names {
		if p.withheld[name] == hostToken {
			return fmt.Errorf("%s has a token of the host's own, which no shell inherits", excerpt(name))
		}
	}
	return nil
}

// Agrees reports whether shells get the same value of a variable under both policies.
func (p *Policy) Agrees(other *Policy, name string) bool {
	own, isSet := environ.Lookup(p.env, name)
	theirs, isSetThere := environ.Lookup(other.env, name)
	return own == theirs && isSet == isSetThere
}
