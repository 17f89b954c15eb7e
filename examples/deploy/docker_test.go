//go:build deploy && linux

package deploy_test

import (
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// dockerRun starts the image as docker run -i does, with no volumes.
func (p *pod) dockerRun(t *testing.T, args ...string) *connection {
	_, cmd := p.prepare(t, container{Args: args})
	return connect(t, cmd)
}

// serveOnce has a new container run one command, and then stop.
func (p *pod) serveOnce(t *testing.T, command string, flags ...string) reply {
	t.Helper()
	c := p.dockerRun(t, append([]string{"serve"}, flags...)...)
	c.initialize(t, fields{})
	c.startShell(t, fields{"command": command, "timeout": 50_000})
	got := parseReply(t, c.receive(t))
	check.Must(t, c.stdin.Close())
	check.Equal(t, "the container's exit code", c.exitCode(t), 0)
	return got
}

func TestTheContainerIsSandboxed(t *testing.T) {
	for name, unmasked := range map[string]bool{"with /proc masked": false, "with /proc whole": true} {
		t.Run(name, func(t *testing.T) {
			p := newPod(t, nil, shippedProfile(t))
			p.unmasked = unmasked
			write(t, p.dir, "root/home/agent/note", "private\n")

			got := p.serveOnce(t, "set -e; git init -q; test ! -e ~/note; echo kept >~/made; pwd")
			check.Equal(t, "reply", got, reply{Status: abi.StatusCompleted, Stdout: "/home/agent/work\n"})
			check.Equal(t, "the sandbox's home in the next container", p.serveOnce(t, "cat ~/made").Stdout, "kept\n")
			seesHost := p.serveOnce(t, "grep -qsa 'serv[e]' /proc/[0-9]*/cmdline").Status == abi.StatusCompleted
			check.Equal(t, "shells see the host's process", seesHost, !unmasked)
		})
	}
}

func TestTheContainerUnderTheDefaultSeccompProfile(t *testing.T) {
	p := newPod(t, nil, defaultProfile(t))
	refused := p.dockerRun(t, "serve")
	check.Equal(t, "the exit code of a plain serve", refused.exitCode(t), 2)
	for _, flag := range []string{"--sandbox=false", "--confine"} {
		contains(t, "its message", read(t, refused.log), flag)
		check.Equal(t, "the reply under "+flag, p.serveOnce(t, "touch made && pwd", flag), reply{Status: abi.StatusCompleted, Stdout: "/home/agent/work\n"})
	}
}
