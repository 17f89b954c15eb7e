package confine

// The tests run under the real supervisor, which imports this package, so they lie outside it.

var LackingIn = lackingIn

func (r *Rules) Stale() bool { return r.ruleset.stale() }

// Downgrade has r use only what an older Landlock had.
func (r *Rules) Downgrade(version int) (err error) {
	r.ruleset.close()
	r.version = version
	r.filter = newFilter(r.sockets(), r.view != nil)
	r.ruleset, err = newRuleset(r.spec, version, r.view)
	return err
}
