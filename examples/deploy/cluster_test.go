//go:build deploy && linux

package deploy_test

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A cluster is a control plane with no nodes: its pods are admitted, and never run.
type cluster struct{ dir, kubeconfig string }

func newCluster(t *testing.T) *cluster {
	check.Need(t, "etcd", "kube-apiserver", "kube-controller-manager", "kubectl")
	c := &cluster{dir: t.TempDir()}
	run := func(name string, args ...string) *process {
		cmd := exec.Command(name, args...)
		cmd.Dir = c.dir
		cmd.Env = []string{"HOME=" + c.dir}
		return start(t, cmd)
	}
	store, peer := "http://127.0.0.1:"+freePort(t), "http://127.0.0.1:"+freePort(t)
	run("etcd", "--listen-client-urls", store, "--advertise-client-urls", store,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer,
	).awaitLog(t, "ready to serve client requests")

	port, token := freePort(t), rand.Text()
	cert, key := selfSigned(t)
	certFile, keyFile := write(t, c.dir, "tls.crt", cert), write(t, c.dir, "tls.key", key)
	c.kubeconfig = write(t, c.dir, "kubeconfig", fmt.Sprintf(`
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://127.0.0.1:%s", certificate-authority: tls.crt}}]
users: [{name: test, user: {token: %s}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
`, port, token))
	server := run("kube-apiserver", "--etcd-servers", store,
		"--bind-address", "127.0.0.1", "--secure-port", port, "--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none",
		"--tls-cert-file", certFile, "--tls-private-key-file", keyFile, "--authorization-mode", "RBAC",
		"--token-auth-file", write(t, c.dir, "tokens", token+",test,test,system:masters\n"),
		"--service-account-issuer", "test", "--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile,
		"--service-cluster-ip-range", "10.0.0.0/24")
	server.awaitLog(t, "Serving securely")
	server.await(t, func() bool { return c.kubectl("", "get", "--raw", "/readyz").Run() == nil })
	run("kube-controller-manager", "--kubeconfig", c.kubeconfig, "--controllers", "statefulset,serviceaccount", "--secure-port", "0", "--leader-elect=false")
	return c
}

func (c *cluster) kubectl(stdin string, args ...string) *exec.Cmd {
	cmd := exec.Command("kubectl", args...)
	cmd.Env, cmd.Stdin = []string{"HOME=" + c.dir, "KUBECONFIG=" + c.kubeconfig}, strings.NewReader(stdin)
	return cmd
}

// apply makes a namespace that enforces a Pod Security level, and returns the command that applies manifests there.
func (c *cluster) apply(t *testing.T, name, level, manifests string) *exec.Cmd {
	output(t, c.kubectl(fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: %s}}", name, level), "create", "-f", "-"))
	return c.kubectl(manifests, "apply", "--namespace", name, "--validate=strict", "--warnings-as-errors", "-f", "-")
}

// awaitPods returns the names under which DNS would list the pods that the Service selects.
func (c *cluster) awaitPods(t *testing.T, namespace string) (names []string) {
	get := func(args ...string) string {
		return output(t, c.kubectl("", append([]string{"get", "--namespace", namespace}, args...)...))
	}
	selector := get("service/shellhost", "-o", `go-template={{range $k, $v := .spec.selector}}{{$k}}={{$v}},{{end}}`)
	defer func() {
		if t.Failed() {
			t.Log(get("events"))
		}
	}()
	check.Eventually(t, "two pods are admitted", func() bool {
		names = strings.Fields(get("pods", "--selector", strings.TrimSuffix(selector, ","), "-o", `jsonpath={range .items[*]}{.spec.hostname}.{.spec.subdomain} {end}`))
		return len(names) == 2
	})
	return names
}

func TestAPIServerAcceptsTheManifests(t *testing.T) {
	t.Parallel()
	c, manifests := newCluster(t), read(t, "kubernetes.yaml")
	edit := func(t *testing.T, from, to string) string {
		contains(t, "kubernetes.yaml", manifests, from)
		return strings.Replace(manifests, from, to, 1)
	}
	pods := []string{"shellhost-0.shellhost", "shellhost-1.shellhost"}

	t.Run("as they are", func(t *testing.T) {
		output(t, c.apply(t, "plain", "privileged", manifests))
		check.Equal(t, "pods", c.awaitPods(t, "plain"), pods)
	})
	t.Run("only AppArmor keeps them from the restricted level", func(t *testing.T) {
		withProfile := edit(t, "appArmorProfile: {type: Unconfined}", "appArmorProfile: {type: Localhost, localhostProfile: shellhost}")
		output(t, c.apply(t, "profile", "restricted", withProfile))
		check.Equal(t, "pods", c.awaitPods(t, "profile"), pods)

		out, err := c.apply(t, "no-profile", "baseline", manifests).CombinedOutput()
		check.Equal(t, "kubectl fails", err != nil, true)
		contains(t, "its output", string(out), "forbidden AppArmor profile")
	})
	for name, broken := range map[string]struct{ from, to, want string }{
		"unknown-field": {"readinessProbe:", "readynessProbe:", `unknown field "spec.template.spec.containers[0].readynessProbe"`},
		"lost-volume":   {"{name: cache, mountPath", "{name: cash, mountPath", `Not found: "cash"`},
		"bad-value":     {"scheme: HTTPS", "scheme: TLS", `Unsupported value: "TLS"`},
	} {
		t.Run(name+" is refused", func(t *testing.T) {
			out, err := c.apply(t, name, "privileged", edit(t, broken.from, broken.to)).CombinedOutput()
			check.Equal(t, "kubectl fails", err != nil, true)
			contains(t, "its output", string(out), broken.want)
		})
	}
}
