//go:build deploy && linux

package deploy_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const (
	serviceName = "shellhost.agents.svc"
	podName     = "shellhost-0." + serviceName
)

type runningPod struct {
	*pod
	*process
	id, token string
}

func runPod(t *testing.T, profile *specs.LinuxSeccomp) *runningPod {
	r := &runningPod{token: rand.Text()}
	cert, key := selfSigned(t, "*."+serviceName, "*."+serviceName+".cluster.local", serviceName)
	r.pod = newPod(t, map[string]map[string]string{
		"shellhost-token": {"token": r.token + "\n"},
		"shellhost-tls":   {"tls.crt": cert, "tls.key": key},
	}, profile)
	r.id, r.process = r.start(t)
	return r
}

func (r *runningPod) exec(args ...string) *exec.Cmd {
	return r.runc(append([]string{"exec", r.id}, args...)...)
}

// curl asks the pod's named port for a path, under a host name, and prints the body and then the status.
// It joins only the pod's network, so that it outlives the container as a client would.
func (r *runningPod) curl(t *testing.T, scheme, host, port, path string, args ...string) *exec.Cmd {
	var state struct{ PID int }
	check.Must(t, json.Unmarshal([]byte(output(t, r.runc("state", r.id))), &state))
	for _, p := range r.Containers[0].Ports {
		if p.Name == port {
			cmd := exec.Command("nsenter", "--net", "--target", fmt.Sprint(state.PID),
				"curl", "--disable", "-sS", "--max-time", "60", "--connect-to", "::127.0.0.1:", "--write-out", "\n%{http_code}",
				fmt.Sprintf("%s://%s:%d%s", strings.ToLower(scheme), host, p.ContainerPort, path))
			cmd.Args = append(cmd.Args, args...)
			cmd.Env = []string{"PATH=/usr/bin"}
			return cmd
		}
	}
	t.Fatalf("no port is named %q", port)
	return nil
}

func (r *runningPod) post(t *testing.T, host, token, command string) *exec.Cmd {
	return r.curl(t, "https", host, "https", "/mcp", "--cacert", filepath.Join(r.dir, "volumes/tls/tls.crt"),
		"--header", "Authorization: Bearer "+token, "--header", "Content-Type: application/json", "--header", "Accept: application/json, text/event-stream",
		"--data", request(t, "tools/call", fields{"name": "shellStart", "arguments": fields{"command": command, "timeout": 50_000}}))
}

func (r *runningPod) shell(t *testing.T, command string) reply {
	t.Helper()
	return parseEvent(t, output(t, r.post(t, podName, r.token, command)))
}

// parseEvent reads the reply in a stream of server-sent events.
func parseEvent(t *testing.T, stream string) reply {
	t.Helper()
	for line := range strings.Lines(stream) {
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			return parseReply(t, data)
		}
	}
	t.Fatalf("the response has no event: %s", stream)
	return reply{}
}

func TestThePodServes(t *testing.T) {
	r := runPod(t, shippedProfile(t))
	r.awaitLog(t, "serving MCP")

	t.Run("probes", func(t *testing.T) {
		for _, p := range []probe{r.Containers[0].ReadinessProbe, r.Containers[0].LivenessProbe} {
			// The kubelet has no token, checks no certificate, and names the pod by nothing that --allow-host lists.
			get := p.HTTPGet
			check.Equal(t, get.Path, output(t, r.curl(t, get.Scheme, "pod.invalid", get.Port, get.Path, "--insecure")), "ok\n\n200")
		}
	})
	t.Run("who may call", func(t *testing.T) {
		for _, c := range []struct{ host, token, want string }{
			{podName, r.token, "200"},
			{podName + ".cluster.local", r.token, "200"},
			{"127.0.0.1", r.token, "200"}, // as through kubectl port-forward
			{podName, "wrong", "401"},
			{serviceName, r.token, "403"},
		} {
			out := output(t, r.post(t, c.host, c.token, "true"))
			check.Equal(t, "the status for "+c.host, out[strings.LastIndex(out, "\n")+1:], c.want)
		}
	})
	t.Run("doctor finds nothing lacking", func(t *testing.T) { output(t, r.exec("shellhost", "doctor")) })
	t.Run("shells work", func(t *testing.T) {
		got := r.shell(t, `set -e; id -u; pwd; git init -q; git status --short; echo written >>~/go/pkg/mod/baked; cat ~/go/pkg/mod/baked`)
		check.Equal(t, "reply", got, reply{Status: abi.StatusCompleted, Stdout: "10001\n/data/work\nfrom the image\nwritten\n"})
	})
	t.Run("shells are confined", func(t *testing.T) {
		for _, command := range []string{"cat /etc/shellhost/tls/tls.key", "printenv SHELLHOST_TOKEN", "touch /data/outside"} {
			check.Equal(t, "the status of "+command, r.shell(t, command).Status, abi.StatusError)
			output(t, r.exec("sh", "-c", command)) // A failure would prove nothing if it failed outside the sandbox too.
		}
		contains(t, "unshare's error", r.shell(t, "unshare --user true").Stderr, "Operation not permitted")
	})
	t.Run("SIGTERM answers the calls in flight", func(t *testing.T) {
		var answer strings.Builder
		cmd := r.post(t, podName, r.token, "sleep 300")
		cmd.Stdout = &answer
		call := start(t, cmd)
		call.await(t, func() bool { return strings.Contains(output(t, r.exec("shellhost", "ps")), "sleep 300") })
		output(t, r.runc("kill", r.id, "TERM"))
		check.Equal(t, "the container's exit code", r.exitCode(t), 0)
		check.Equal(t, "curl's exit code", call.exitCode(t), 0)
		check.Equal(t, "status", parseEvent(t, answer.String()).Status, abi.StatusTerminated)
	})
}

func TestThePodStopsUnderTheDefaultSeccompProfile(t *testing.T) {
	r := runPod(t, defaultProfile(t))
	check.Equal(t, "exit code", r.exitCode(t), 2)
	contains(t, "the log", read(t, r.log), "cannot make namespaces")
}
