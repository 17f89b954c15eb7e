package tracker_test

import (
	"fmt"

	"github.com/shellhost/shellhost/tracker"
)

// A Spawn hook reads the rules of a command that it runs elsewhere, here in a container, and refuses what it cannot enforce.
func ExampleConfinement_Rules() {
	containerOptions := func(cmd tracker.Command) ([]string, error) {
		if cmd.Confine == nil {
			return nil, nil
		}
		rules := cmd.Confine.Rules()
		if len(rules.Reach) > 0 {
			return nil, fmt.Errorf("this runner cannot limit the network to %v", rules.Reach)
		}
		options := []string{"--read-only"}
		if !rules.Network {
			options = append(options, "--network=none")
		}
		for _, path := range rules.Write {
			options = append(options, "--volume="+path+":"+path)
		}
		for _, path := range rules.Protect {
			options = append(options, "--volume="+path+":"+path+":ro")
		}
		for _, path := range rules.Hide {
			options = append(options, "--tmpfs="+path+":mode=0")
		}
		return options, nil
	}

	// A host that has a Spawn hook gives each confined command a Confinement like this one.
	rules := tracker.SandboxRules{
		ConfineRules: tracker.ConfineRules{Write: []string{"/src"}, Hide: []string{"/src/secrets"}},
		Isolated:     true, Protect: []string{"/src/.git/hooks"}, Loopback: true,
	}
	fmt.Println(containerOptions(tracker.Command{Line: "make", Confine: tracker.DescribeConfinement(rules)}))
	rules.Reach = []string{"example.com"}
	fmt.Println(containerOptions(tracker.Command{Line: "make", Confine: tracker.DescribeConfinement(rules)}))
	// Output:
	// [--read-only --network=none --volume=/src:/src --volume=/src/.git/hooks:/src/.git/hooks:ro --tmpfs=/src/secrets:mode=0] <nil>
	// [] this runner cannot limit the network to [example.com]
}
