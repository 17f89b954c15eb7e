//go:build deploy && linux

// These tests run what this folder ships, and a host over ssh, against real
// servers that they start on loopback. .ci/toolchains installs those.
package deploy_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// binDir has shellhost, as the Dockerfile builds it.
var binDir string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "shellhost-deploy-")
	if err != nil {
		log.Fatal(err)
	}
	code := 1
	if binDir, err = buildAsDockerfile(dir); err != nil {
		log.Print(err)
	} else {
		code = m.Run()
	}
	os.RemoveAll(dir)
	os.Exit(code)
}

// buildAsDockerfile runs the Dockerfile's build command in dir, on the parts of
// the repository that .dockerignore lets in. It returns the folder of the binary.
func buildAsDockerfile(dir string) (string, error) {
	dockerfile, dockerfileErr := os.ReadFile("Dockerfile")
	ignore, ignoreErr := os.ReadFile("../../.dockerignore")
	if err := errors.Join(dockerfileErr, ignoreErr); err != nil {
		return "", err
	}
	steps := regexp.MustCompile(`(?ms)^WORKDIR (\S+)$.*^RUN ([^\n]*go build[^\n]*)$.*^COPY --from=build (\S+) /usr/local/bin/$`).FindStringSubmatch(string(dockerfile))
	if steps == nil {
		return "", errors.New("the Dockerfile does not build in a WORKDIR and copy the result to /usr/local/bin")
	}
	workDir, command, copied := steps[1], steps[2], steps[3]
	for line := range strings.Lines(string(ignore)) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "!"); ok {
			if out, err := exec.Command("cp", "-R", "../../"+name, dir).CombinedOutput(); err != nil {
				return "", fmt.Errorf("%w\n%s", err, out)
			}
		}
	}
	build := exec.Command("sh", "-c", command)
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, out)
	}
	binary := filepath.Join(dir, strings.TrimPrefix(copied, workDir))
	_, err := os.Stat(binary)
	return filepath.Dir(binary), err
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	check.Must(t, err)
	return string(text)
}

// write makes a file and the folders above it, and returns its path.
func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check.Must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// output returns the stdout of a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s lacks %q:\n%s", what, want, got)
	}
}

// A process is a program that runs beside a test.
type process struct {
	*exec.Cmd
	log  string // the file of its stderr
	done chan struct{}
}

// start starts cmd, and kills it when the test ends. A failed test shows the end of its stderr.
func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	check.Must(t, err)
	defer stderr.Close()
	cmd.Stderr = stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // A test that times out runs no clean-up.
	check.Must(t, cmd.Start())
	p := &process{cmd, stderr.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The exit code is in ProcessState.
		close(p.done)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended.
		<-p.done
		text := read(t, p.log)
		if t.Failed() {
			t.Logf("%s:\n%s", cmd.Args[0], text[max(0, len(text)-3000):])
		}
	})
	return p
}

// await waits until ready is true, and stops the test if the process ends first.
func (p *process) await(t *testing.T, ready func() bool) {
	t.Helper()
	check.Eventually(t, p.Args[0]+" is ready", func() bool {
		select {
		case <-p.done:
			t.Fatalf("%s ended early: %v", p.Args[0], p.ProcessState)
		case <-time.After(50 * time.Millisecond):
		}
		return ready()
	})
}

func (p *process) awaitLog(t *testing.T, text string) {
	t.Helper()
	p.await(t, func() bool { return strings.Contains(read(t, p.log), text) })
}

func (p *process) exitCode(t *testing.T) int {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(check.Patience):
		t.Fatalf("%s did not end", p.Args[0])
	}
	return p.ProcessState.ExitCode()
}

// freePort is for servers that cannot be handed a listener.
func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// selfSigned returns a certificate for 127.0.0.1 and the names, and its key, in PEM.
func selfSigned(t *testing.T, names ...string) (cert, key string) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check.Must(t, err)
	template := &x509.Certificate{DNSNames: names, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = "test"
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	check.Must(t, err)
	keyDER, err := x509.MarshalECPrivateKey(private)
	check.Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}))
}

type fields = map[string]any

func request(t *testing.T, method string, params fields) string {
	t.Helper()
	text, err := json.Marshal(fields{"jsonrpc": "2.0", "id": rand.Text(), "method": method, "params": params})
	check.Must(t, err)
	return string(text)
}

// A reply is what these tests read of a tool's structured result.
type reply struct {
	Status           abi.Status
	Stdout, Stderr   string
	Code, ApprovalID string
}

func parseReply(t *testing.T, response string) reply {
	t.Helper()
	var message struct {
		Result struct{ StructuredContent reply }
	}
	if err := json.Unmarshal([]byte(response), &message); err != nil || message.Result.StructuredContent == (reply{}) {
		t.Fatalf("the response has no structured result: %s", response)
	}
	return message.Result.StructuredContent
}
