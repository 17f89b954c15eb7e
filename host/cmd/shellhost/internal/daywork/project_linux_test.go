//go:build polyglot

package daywork

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A step is a line to run in a tool's folder, and what it must print.
type step struct{ line, want string }

// tools has, for each folder of the project, the line that fills a home's store, and the day's steps.
var tools = []struct {
	name, warmUp string
	steps        []step
}{
	{"go", "rm main*.go && go get example.com/stored && go build testing testing/internal/testdeps", []step{
		{"go get example.com/stored example.com/fresh", "added example.com/fresh v1.0.0"},
		{"go build && ./app", "42"},
		{"go test -vet=off", "PASS"},
		{"go install example.com/fresh/cmd/go-fresh@latest", ""},
		{"go-fresh", "number 2"},
	}},
	{"npm", "npm install stored", []step{
		{"npm install stored fresh", "added 2 packages"},
		{"npm run build && cat dist/sum", "42"},
		{"npm test", "pass 1"},
		{"npm install -g stored", "added 1 package"},
		{"npm-stored", "number 40"},
	}},
	{"pnpm", "pnpm add stored", []step{
		{"pnpm add stored fresh", "+ fresh"},
		{"pnpm run sum", "42"},
	}},
	{"yarn", "yarn add stored", []step{
		{"yarn add stored fresh", "Saved 2 new dependencies"},
		{"yarn run sum", "42"},
	}},
	{"berry", "YARN_HTTP_PROXY=$http_proxy berry add stored", []step{
		{"berry add stored fresh", "Done"},
		{"berry run sum", "42"},
	}},
	{"pip", "/usr/bin/python3 -m venv .venv && .venv/bin/pip install stored", []step{
		{"/usr/bin/python3 -m venv .venv && .venv/bin/pip install stored fresh", "Successfully installed"},
		{".venv/bin/python -m zipapp app && .venv/bin/python app.pyz", "42"},
		{".venv/bin/python -m unittest", "Ran 1 test"},
	}},
	{"uv", "uv add stored", []step{
		{"uv add stored fresh", "Installed 2 packages"},
		{"uv run main.py", "42"},
		{"uv tool install fresh && pip-fresh", "number 2"},
	}},
	{"cargo", "cargo add stored@1 && cargo fetch", []step{
		{"cargo add stored@1 fresh@1", "Adding fresh"},
		{"cargo build && target/debug/app", "42"},
		{"cargo test", "1 passed"},
	}},
	// Java takes its home folder from /etc/passwd, which outside names the tester's own.
	{"maven", `sed -i /fresh/d pom.xml && MAVEN_OPTS="$MAVEN_OPTS -Duser.home=$HOME" mvn -q compiler:compile`, []step{
		{"mvn -B -ntp compiler:compile", "BUILD SUCCESS"},
		{`java -cp "$(printf %s: ~/.m2/repository/example/*/*/*.jar)target/classes" App`, "42"},
	}},
}

// lockFiles is all that the day should add to the repository. A tool that cannot use its store may make one there.
var lockFiles = []string{
	"cargo/Cargo.lock", "go/go.sum", "npm/package-lock.json", "pnpm/pnpm-lock.yaml", "uv/uv.lock", "yarn/yarn.lock",
}

// newProject makes a git repository whose programs lack their dependencies.
func (d *developer) newProject(t *testing.T, name string) string {
	const sum = `{"name": "app", "scripts": {"sum": "node -p 'require(\"stored\").number() + require(\"fresh\").number()'"}}`
	dir := filepath.Join(d.root, name)
	check.Must(t, os.CopyFS(dir, files{
		".gitignore": "/go/app\nnode_modules\ndist\n.yarn\n.pnp.*\n.venv\n__pycache__\n*.pyz\ntarget\n",

		"go/go.mod":       "module app\n\ngo 1.22\n",
		"go/main.go":      `package main; import ("example.com/fresh"; "example.com/stored"); var sum = stored.Number() + fresh.Number(); func main() { println(sum) }`,
		"go/main_test.go": `package main; import "testing"; func TestSum(t *testing.T) { if t.TempDir(); sum != 42 { t.Error(sum) } }`,

		"npm/package.json": `{"name": "app", "scripts": {"build": "mkdir -p dist && node -p 'require(\"./sum\")' > dist/sum", "test": "node --test", "dev": "node server.js"}}`,
		"npm/sum.js":       `module.exports = require("stored").number() + require("fresh").number()`,
		"npm/sum.test.js":  `require("node:test")("sum", () => require("node:assert").equal(require("./sum"), 42))`,
		"npm/server.js":    `require("node:http").createServer((_, reply) => reply.end("sum " + require("./sum"))).listen(process.argv[2], "localhost")`,

		"pnpm/package.json":  sum,
		"yarn/package.json":  sum,
		"berry/package.json": sum,
		"berry/yarn.lock":    "",

		"uv/pyproject.toml": "[project]\nname = \"app\"\nversion = \"0.1.0\"\nrequires-python = \">=3.9\"\n",
		"uv/main.py":        "import fresh, stored\nprint(stored.number() + fresh.number())\n",

		"pip/app/__main__.py": "import fresh, stored\nprint(stored.number() + fresh.number())\n",
		"pip/test_sum.py":     "import fresh, stored, unittest\nclass Sum(unittest.TestCase):\n  def test(self): self.assertEqual(stored.number() + fresh.number(), 42)\n",

		"cargo/Cargo.toml":         "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"cargo/.cargo/config.toml": "source.crates-io.replace-with = \"mock\"\nsource.mock.registry = \"sparse+http://" + d.local + "/index/\"\n",
		"cargo/src/main.rs":        `fn sum() -> i32 { stored::number() + fresh::number() } fn main() { println!("{}", sum()) } #[test] fn adds() { assert_eq!(sum(), 42) }`,

		"maven/pom.xml": pom(t),
		"maven/src/main/java/App.java": `class App {
			static int number(String name) { return new java.util.Scanner(App.class.getResourceAsStream(name)).nextInt(); }
			public static void main(String[] args) { System.out.println(number("stored") + number("fresh")); }
		}`,
	}.fs()))
	d.outside(t, dir, "git init -q -b main && git add . && git commit -qm Begin")
	return dir
}

func pom(t *testing.T) string {
	plugins, _ := filepath.Glob(debianJars + "/org/apache/maven/plugins/maven-compiler-plugin/*/*.jar")
	if len(plugins) == 0 {
		t.Fatal("Maven's compiler plugin is missing; . .ci/toolchains installs it")
	}
	return `<project><modelVersion>4.0.0</modelVersion>` + coordinates("app") + `
		<properties><maven.compiler.release>11</maven.compiler.release></properties>
		<dependencies>
			<dependency>` + coordinates("stored") + `</dependency>
			<dependency>` + coordinates("fresh") + `</dependency>
		</dependencies>
		<build><plugins><plugin>
			<artifactId>maven-compiler-plugin</artifactId><version>` + filepath.Base(filepath.Dir(plugins[0])) + `</version>
		</plugin></plugins></build>
	</project>`
}
