package secret_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/host/internal/secret"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// random is the rest of a token. It is kept apart from their beginnings, so that no scanner takes this file for a leak.
const random = "0123456789abcdefghijABCDEFGHIJ012345"

func TestNames(t *testing.T) {
	for entry := range strings.FieldsSeq(`GH_PAT=x PAT_GITHUB=x MYSQL_PWD=x SSHPASS=x npm_config__authToken=x npm_config__auth=x npm_config_//r.test/:_password=x
		apiKey=x APIToken=x GITHUBTOKEN=x DBPASSWORD2=x ORG_GRADLE_PROJECT_nexusPassword=x REDISCLI_AUTH=x NEXUS_CREDS_PSW=x CI_JOB_JWT_2=x
		YARN_NPM_AUTH_IDENT=x SLACK_WEBHOOK=x BW_SESSION=x OP_SESSION_my=x SECRETACCESSKEY=x DB_PW=1234 DB_PWD=/x API_TOKENS=x OTEL_EXPORTER_OTLP_HEADERS=x`) {
		name, value, _ := strings.Cut(entry, "=")
		check.Equal(t, entry, secret.IsNamed(name, value), true)
	}
	for entry := range strings.FieldsSeq(`PWD=/a/b OLDPWD=/a INIT_PWD=/a/b PATH=x KEYBOARD=x MONKEY=x SSH_AUTH_SOCK=/a/b XAUTHORITY=/a/b SSH_ASKPASS=x
		TOKENIZERS_PARALLELISM=x GIT_AUTHOR_NAME=x MAX_THINKING_TOKENS=4096 PGPASSFILE=/a/b NEXTAUTH_URL=x AUTH0_DOMAIN=x JWT_ISSUER=x USE_AUTH=true
		PROXY_BYPASS=x COMPASS_ENV=x PASSENGER_APP_ENV=x XDG_SESSION_ID=x PATTERN=x KEYMAP=x TOX_TESTENV_PASSENV=x PYTHONPATH=x _=x 1=x`) {
		name, value, _ := strings.Cut(entry, "=")
		check.Equal(t, entry, secret.IsNamed(name, value), false)
	}
}

func TestWhatIsWithheldWhole(t *testing.T) {
	for _, text := range []string{
		"ghp_" + random, "github_pat_11" + random, "sk-ant-api03-" + random, "xoxb-1-2-" + random, "AKIA" + "0123456789ABCDEF", "x eyJ" + random + ".eyJa.b",
		"-----BEGIN OPENSSH PRIVATE KEY-----", "LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQ==", "Authorization: token x", "Bearer x1", "Basic dTpwYXNz",
		"'http.extraheader'='AUTHORIZATION: basic x'", "https://hooks.slack.com/services/T0/B0/x", "https://discord.com/api/webhooks/1/x",
		`{"auths": {"r.test": {"auth": "x"}}}`, "sshpass -p x ssh", "postgres://me:pa/ss@db/app", "postgres://me:pa ss@db/app", "postgres://me:p@s/s@db/app",
	} {
		kept, ok := secret.Remove(text)
		check.Equal(t, text+" is kept as "+kept, ok, false)
	}
}

func TestWhatLosesItsSecret(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://me:x@db:5432/app?sslmode=require":      "postgres://me@db:5432/app?sslmode=require",
		"redis://:x@cache/0":                               "redis://cache/0",
		"mongodb://me:p@ss@a.test:1,b.test:2/app":          "mongodb://me@a.test:1,b.test:2/app",
		"https://x@a.test,https://me:x@b.test/go|direct":   "https://a.test,https://b.test/go|direct",
		"https://a.test,https://me:x@b.test":               "https://a.test,https://b.test",
		"https://me:x@a.test/ https://me:x@b.test/":        "https://a.test/ https://b.test/",
		"jdbc:postgresql://db/app?user=me&password=x&a=b":  "jdbc:postgresql://db/app?user=me&a=b",
		"https://a.test/?token=x&a=b":                      "https://a.test/?a=b",
		"https://a.test/f?sv=1&sig=x":                      "https://a.test/f?sv=1",
		"jdbc:sqlserver://db;user=me@a;password=x@y;a=b":   "jdbc:sqlserver://db;user=me@a;a=b",
		`Server=db;User Id=me;Password="x;y";Database=app`: "Server=db;User Id=me;Database=app",
		"AccountKey=x==;AccountName=a":                     "AccountName=a",
		"host=db password='x y' dbname=app":                "host=db dbname=app",
		"me:x@tcp(db:3306)/app":                            "me@tcp(db:3306)/app",
		"me:x@proxy.test:3128":                             "me@proxy.test:3128",
		"jdbc:oracle:thin:me/x@db:1521:app":                "jdbc:oracle:thin:me@db:1521:app",
		"jdbc:oracle:thin:me/x@//db:1521/app":              "jdbc:oracle:thin:me@//db:1521/app",
		`-Dhttps.proxyPassword=x -Xmx1g "-Da.token=x y"`:   "-Xmx1g",
		"--verbose --password x --id=ghp_" + random:        "--verbose",
		"a=b,api-key=x,c=d":                                "a=b,c=d",
	} {
		kept, ok := secret.Remove(text)
		check.Equal(t, text, kept, want)
		check.Equal(t, text+" is kept", ok, true)
	}
}

func TestWhatIsNoSecret(t *testing.T) {
	for _, text := range []string{
		"", "/usr/bin:/opt/node@20/bin", "ssh://git@git.test:22/a", "git@git.test:a/b.git", "me@example.com", "https://r.test/@scope/a", "http://db:80",
		"http://localhost:8080/a@b", "https://a.test/ me@example.com", "image:1@sha256:" + random, "npm_config_registry_of_the_team", "/src/sk-learn-experiments-2024",
		"rs=0:di=01;34:*.key=01;31:*.tar=01;31", "unix:path=/run/user/1/bus,guid=" + random, "-Djavax.net.ssl.trustStorePassword=changeit", "Basic usage", "Basic Setup",
		`\u@\h:\w\$ `, `{"name": "a"}`, "--key-file=/a/b --no-auth --jobs 4", "SHA256:" + random, "local/host:@/tmp/.ICE-unix/1,unix/host:/tmp/.ICE-unix/1",
		"/home/me/hf_Models_2024_Backup/bin", "npm:left-pad@1.3.0",
	} {
		kept, ok := secret.Remove(text)
		check.Equal(t, "what is kept", kept, text)
		check.Equal(t, text+" is kept", ok, true)
	}
}

func FuzzURLKeepsNoPassword(f *testing.F) {
	for _, around := range []string{"", "@", "/", ":", "1/", ";a=", ",", " ", "://", "?"} {
		f.Add(around, around)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		const word = "HUNTER"
		for _, scheme := range []string{"https", "postgres"} {
			u := url.URL{Scheme: scheme, User: url.UserPassword("me", before+word+after), Host: "db.test", Path: "/app"}
			if kept, ok := secret.Remove("https://a.test," + u.String()); !ok || strings.Contains(kept, word) || !strings.HasSuffix(kept, "db.test/app") {
				t.Errorf("%s became %q", &u, kept)
			}
		}
	})
}
