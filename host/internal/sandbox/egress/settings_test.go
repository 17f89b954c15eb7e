package egress

import (
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestHostsKeepsOnlyLoopback(t *testing.T) {
	const start = "127.0.0.1 localhost\n::1 localhost\n"
	machine := "127.0.0.1\tlocalhost app.test # mine\r\n10.0.0.5 db.test\n#127.0.0.1 old\n0.0.0.0 ads.test\n127.77.1.0 taken.test\nnonsense here\n::1 ip6-localhost"
	want := start + "127.0.0.1 app.test\n::1 ip6-localhost\n"
	if name := hostName(); name != "" {
		machine = "10.0.0.9 " + name + "\n" + machine
		want = want + "127.0.0.1 " + name + "\n"
		check.Equal(t, "with the machine's name", string(Hosts([]byte("127.0.1.1 "+name))), start+"127.0.1.1 "+name+"\n")
	}
	check.Equal(t, "hosts", string(Hosts([]byte(machine))), want)
}

func TestEnviron(t *testing.T) {
	env := new(Gateway).Environ()
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"} {
		check.Equal(t, name, env[name], "http://127.77.0.1:977")
	}
	for _, name := range []string{"ALL_PROXY", "all_proxy", "npm_config_proxy", "NPM_CONFIG_HTTPS_PROXY"} {
		if value, found := env[name]; !found || value != "" {
			t.Errorf("%s is not removed", name)
		}
	}
	for _, host := range []string{"localhost", "127.0.0.1", "::1", hostName()} {
		check.Equal(t, host+" is in no_proxy", host == "" || slices.Contains(strings.Split(env["no_proxy"], ","), host), true)
	}
}
