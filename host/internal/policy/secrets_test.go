package policy

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/environ"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/secret"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestOnlyConfinedShellsLoseSecretsInOtherForms(t *testing.T) {
	s := newSite(t, "", "env")
	const token = "ghp_" + "0123456789abcdefghij"
	for entry, want := range map[string]string{
		"GH_PAT=x":                             "",
		"NOTE=" + token:                        "",
		"DATABASE_URL=postgres://me:x@db/app":  "postgres://me@db/app",
		"https_proxy=http://me:x@proxy:3128":   "http://proxy:3128",
		"MAVEN_OPTS=-Xmx1g -Drepo.password=x":  "-Xmx1g",
		"GOPROXY=https://m.test/" + token + "": secret.UnusableURL,
	} {
		name, value, _ := strings.Cut(entry, "=")
		confined := s.policy(t, Grant{Allow: open}, entry)
		check.Equal(t, name, environ.Get(confined.Environ(), name), want)
		check.Equal(t, "withheld", confined.Withheld(), []string{name})
		hint := confined.Hint(&abi.StartRequest{Command: "env"}, true, "the variable "+name+" is wrong")
		check.Equal(t, "a hint names "+name, strings.Contains(hint, name), true)

		passed := s.policy(t, Grant{Allow: open, PassEnv: []string{name}}, entry)
		unconfined, err := New(Grant{Allow: open}, Scope{Files: paths.Local{}, Workspace: s.workspace, Environ: []string{entry}, Unconfined: true})
		check.Must(t, err)
		for _, p := range []*Policy{passed, unconfined} {
			check.Equal(t, "all of "+name, environ.Get(p.Environ(), name), value)
			check.Equal(t, "it is withheld", slices.Contains(p.Withheld(), name), false)
		}
	}
}

func TestAConfinedClosedGrantKeepsToItsRegistry(t *testing.T) {
	p := newSite(t, "", "env").policy(t, Grant{Allow: []string{"env"}}, "PIP_INDEX_URL=https://me:x@m.test/simple", "npm_config_registry=https://m.test/")
	check.Equal(t, "pip's", environ.Get(p.Environ(), "PIP_INDEX_URL"), "https://m.test/simple")
	check.Equal(t, "npm's", environ.Get(p.Environ(), "npm_config_registry"), "https://m.test/")
}

func TestAClientCannotPassASecretThatItsPluginWithholds(t *testing.T) {
	narrowed, err := Narrow(Grant{Allow: []string{"env"}, PassEnv: []string{"GH_PAT", "DB", "MINE"}}, Grant{Allow: open, PassEnv: []string{"MINE"}})
	check.Must(t, err)
	env := newSite(t, "", "env").policy(t, narrowed, "GH_PAT=x", "DB=postgres://me:x@db", "MINE=postgres://me:x@db").Environ()
	for name, want := range map[string]string{"GH_PAT": "", "DB": "postgres://me@db", "MINE": "postgres://me:x@db"} {
		check.Equal(t, name, environ.Get(env, name), want)
	}
}

func TestGitStartsWithoutTheSecretsInItsVariables(t *testing.T) {
	check.Need(t, "git")
	p := newSite(t, "").policy(t, Grant{Allow: open}, "PATH="+os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=5",
		"GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=X-Own: HUNTER",
		"GIT_CONFIG_KEY_1=url.https://u:HUNTER@git.test/.insteadOf", "GIT_CONFIG_VALUE_1=https://public.test/",
		"GIT_CONFIG_KEY_2=credential.helper", "GIT_CONFIG_VALUE_2=!echo HUNTER",
		"GIT_CONFIG_KEY_3=github.token", "GIT_CONFIG_VALUE_3=HUNTER",
		"GIT_CONFIG_KEY_4=user.signingKey", "GIT_CONFIG_VALUE_4=ABCD")
	git := exec.Command("sh", "-c", "git ls-remote --get-url https://public.test/a && git config user.signingKey && ! env | grep HUNTER")
	git.Env = p.Environ()
	out, err := git.CombinedOutput()
	check.Equal(t, "the output", string(out), "https://git.test/a\nABCD\n")
	check.Must(t, err)
}
