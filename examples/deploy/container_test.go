//go:build deploy && linux

package deploy_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"go.yaml.in/yaml/v4"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// manifest has the fields of kubernetes.yaml that decide how a pod runs.
type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Template             struct{ Spec podSpec }
		VolumeClaimTemplates []manifest
	}
}

type podSpec struct {
	InitContainers, Containers []container
	SecurityContext            struct{ RunAsUser, RunAsGroup, FSGroup uint32 }
	Volumes                    []struct {
		Name      string
		ConfigMap struct{ Name string }
		Secret    struct{ SecretName string }
	}
}

type container struct {
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct {
			SecretKeyRef struct{ Name, Key string }
			FieldRef     struct{ FieldPath string }
		}
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	ReadinessProbe, LivenessProbe probe
	SecurityContext               struct{ ReadOnlyRootFilesystem, AllowPrivilegeEscalation bool }
	VolumeMounts                  []struct {
		Name, MountPath, SubPath string
		ReadOnly                 bool
	}
}

type probe struct {
	HTTPGet struct{ Scheme, Port, Path string }
}

func shippedProfile(t *testing.T) *specs.LinuxSeccomp {
	var profile specs.LinuxSeccomp
	check.Must(t, json.Unmarshal([]byte(output(t, exec.Command("go", "run", "./seccomp"))), &profile))
	return &profile
}

func defaultProfile(t *testing.T) *specs.LinuxSeccomp {
	profile, err := seccomp.GetDefaultProfile(&specs.Spec{Process: &specs.Process{Capabilities: &specs.LinuxCapabilities{}}})
	check.Must(t, err)
	return profile
}

// A pod does for runc what the kubelet would: it turns kubernetes.yaml into
// containers. Their network has only a loopback. This machine's /usr stands in
// for the image, and the limits on resources are not applied.
type pod struct {
	podSpec
	dir, entrypoint string
	sources         map[string]map[string]string // the contents of ConfigMaps and Secrets, by name
	seccomp         *specs.LinuxSeccomp
	// workDir is the image's, and unmasked leaves /proc whole, as Docker's systempaths=unconfined does.
	workDir  string
	unmasked bool
}

func newPod(t *testing.T, secrets map[string]map[string]string, seccomp *specs.LinuxSeccomp) *pod {
	if os.Geteuid() != 0 {
		t.Skip("only root can run a container as another user")
	}
	t.Parallel()
	check.Need(t, "runc", "nsenter", "/usr/bin/curl", "/usr/bin/git")
	p := &pod{dir: t.TempDir(), sources: map[string]map[string]string{}, seccomp: seccomp}
	maps.Copy(p.sources, secrets)
	var claims []manifest
	for decoder := yaml.NewDecoder(strings.NewReader(read(t, "kubernetes.yaml"))); ; {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		check.Must(t, err)
		// Through JSON, which matches the names of fields in any case.
		var m manifest
		text, err := json.Marshal(document)
		check.Must(t, errors.Join(err, json.Unmarshal(text, &m)))
		switch m.Kind {
		case "ConfigMap":
			p.sources[m.Metadata.Name] = m.Data
		case "StatefulSet":
			p.podSpec = m.Spec.Template.Spec
			claims = m.Spec.VolumeClaimTemplates
		}
	}
	for _, v := range p.Volumes {
		p.makeVolume(t, v.Name, p.sources[cmp.Or(v.ConfigMap.Name, v.Secret.SecretName)])
	}
	for _, claim := range claims {
		p.makeVolume(t, claim.Metadata.Name, nil)
	}
	p.makeRoot(t)
	return p
}

// makeVolume leaves the folder root's, and opens it to the pod's group, as fsGroup does.
func (p *pod) makeVolume(t *testing.T, name string, files map[string]string) {
	dir := filepath.Join(p.dir, "volumes", name)
	check.Must(t, errors.Join(os.MkdirAll(dir, 0o755), os.Chown(dir, 0, int(p.SecurityContext.FSGroup)), os.Chmod(dir, 0o775|fs.ModeSetgid)))
	for name, text := range files {
		write(t, dir, filepath.Join("..data", name), text)
		check.Must(t, os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)))
	}
}

func (p *pod) makeRoot(t *testing.T) {
	image := regexp.MustCompile(`(?ms)--uid (\d+) .*^USER (\d+):.*^RUN mkdir ([^\n]+)$.*^WORKDIR (\S+)$.*^ENTRYPOINT \["(\w+)"\]$`).FindStringSubmatch(read(t, "Dockerfile"))
	if image == nil {
		t.Fatal("the Dockerfile has no useradd, USER, mkdir, WORKDIR and ENTRYPOINT")
	}
	uid := fmt.Sprint(p.SecurityContext.RunAsUser)
	check.Equal(t, "the Dockerfile's user", image[1:3], []string{uid, uid})
	p.workDir = image[4]
	p.entrypoint = image[5]

	root := filepath.Join(p.dir, "root")
	write(t, root, "etc/passwd", "agent:x:"+uid+":"+uid+"::/home/agent:/bin/sh\n")
	write(t, root, "etc/hosts", "127.0.0.1 localhost\n")
	write(t, root, "etc/resolv.conf", "")
	write(t, root, "home/agent/go/pkg/mod/baked", "from the image\n")
	for dir := range strings.FieldsSeq(strings.TrimPrefix(image[3], "-p ")) {
		check.Must(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	check.Must(t, errors.Join(os.Mkdir(root+"/tmp", 0), os.Chmod(root+"/tmp", 0o777|fs.ModeSticky)))
	output(t, exec.Command("chown", "-R", uid+":"+uid, filepath.Join(root, "home/agent")))
	for _, name := range []string{"bin", "lib", "lib64"} {
		check.Must(t, os.Symlink("usr/"+name, filepath.Join(root, name)))
	}
}

// runc returns a command of runc's, with the pod's own folder for its state.
func (p *pod) runc(args ...string) *exec.Cmd {
	return exec.Command("runc", append([]string{"--root", filepath.Join(p.dir, "state")}, args...)...)
}

// prepare returns a new container's id, and the command that runs it.
func (p *pod) prepare(t *testing.T, c container) (string, *exec.Cmd) {
	bundle, id := t.TempDir(), "shellhost-test-"+rand.Text()
	// runc's own template has the usual namespaces, mounts, and masked paths in /proc.
	output(t, p.runc("spec", "--bundle", bundle))
	var spec specs.Spec
	check.Must(t, json.Unmarshal([]byte(read(t, filepath.Join(bundle, "config.json"))), &spec))
	spec.Root = &specs.Root{Path: filepath.Join(p.dir, "root"), Readonly: c.SecurityContext.ReadOnlyRootFilesystem}
	spec.Linux.Seccomp = p.seccomp
	if p.unmasked {
		spec.Linux.MaskedPaths = nil
		spec.Linux.ReadonlyPaths = nil
	}
	spec.Process = &specs.Process{
		User:            specs.User{UID: p.SecurityContext.RunAsUser, GID: p.SecurityContext.RunAsGroup},
		Args:            c.Command,
		Env:             []string{"PATH=/usr/local/bin:/usr/bin:/bin"},
		Cwd:             p.workDir,
		Capabilities:    &specs.LinuxCapabilities{},
		NoNewPrivileges: !c.SecurityContext.AllowPrivilegeEscalation,
	}
	if c.Command == nil {
		spec.Process.Args = []string{p.entrypoint}
	}
	ownFields := map[string]string{"metadata.name": "shellhost-0", "metadata.namespace": "agents"}
	var references []string
	for _, e := range c.Env {
		secret := e.ValueFrom.SecretKeyRef
		value := cmp.Or(e.Value, ownFields[e.ValueFrom.FieldRef.FieldPath], p.sources[secret.Name][secret.Key])
		spec.Process.Env, references = append(spec.Process.Env, e.Name+"="+value), append(references, "$("+e.Name+")", value)
	}
	for _, arg := range c.Args {
		spec.Process.Args = append(spec.Process.Args, strings.NewReplacer(references...).Replace(arg))
	}
	bind := func(source, at string, readOnly bool) {
		access := map[bool]string{true: "ro", false: "rw"}[readOnly]
		spec.Mounts = append(spec.Mounts, specs.Mount{Type: "bind", Source: source, Destination: at, Options: []string{"bind", access}})
	}
	bind("/usr", "/usr", true)
	bind(binDir, "/usr/local/bin", true)
	for _, m := range c.VolumeMounts {
		bind(filepath.Join(p.dir, "volumes", m.Name, m.SubPath), m.MountPath, m.ReadOnly)
	}
	text, err := json.Marshal(spec)
	check.Must(t, err)
	write(t, bundle, "config.json", string(text))
	t.Cleanup(func() { output(t, p.runc("delete", "--force", id)) })
	return id, p.runc("run", "--bundle", bundle, id)
}

// start runs the init containers to their ends, and starts the host's.
func (p *pod) start(t *testing.T) (id string, _ *process) {
	for _, c := range p.InitContainers {
		_, cmd := p.prepare(t, c)
		output(t, cmd)
	}
	id, cmd := p.prepare(t, p.Containers[0])
	return id, start(t, cmd)
}
