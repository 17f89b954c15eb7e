//go:build polyglot

package daywork

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// Every registry has these two packages, each with a function that returns its number and a program that prints it.
// A warm home has fetched the first.
var packages = map[string]int{"stored": 40, "fresh": 2}

// debianJars is where Debian keeps Maven's plugins, laid out as a repository.
const debianJars = "/usr/share/maven-repo"

// page also has Debian's jars, and the checksums that Maven asks for.
func (r *registries) page(name string) ([]byte, bool) {
	if name, ok := strings.CutSuffix(name, ".sha1"); ok {
		body, found := r.page(name)
		return fmt.Appendf(nil, "%x", sha1.Sum(body)), found
	}
	if body, ok := r.pages[name]; ok {
		return body, true
	}
	body, err := fs.ReadFile(os.DirFS(debianJars), strings.TrimPrefix(name, r.local+"/maven/"))
	return body, err == nil
}

func (r *registries) addArchive(name, page string, body []byte) {
	r.pages[page] = body
	r.archives[page] = name
}

func (r *registries) addModule(t *testing.T, name string, number int) {
	module := "example.com/" + name
	at, mod := "go.test/"+module+"/@v/", "module "+module+"\n"
	r.pages[at+"list"], r.pages[at+"v1.0.0.info"], r.pages[at+"v1.0.0.mod"] = []byte("v1.0.0\n"), []byte(`{"Version": "v1.0.0"}`), []byte(mod)
	r.addArchive(name, at+"v1.0.0.zip", zipped(t, module+"@v1.0.0", files{
		"go.mod":                      mod,
		"number.go":                   fmt.Sprintf("package %s\n\nfunc Number() int { return %d }\n", name, number),
		"cmd/go-" + name + "/main.go": fmt.Sprintf("package main\n\nfunc main() { println(`number`, %d) }\n", number),
	}))
}

func (r *registries) addNpmPackage(t *testing.T, name string, number int) {
	page := "npm.test/" + name + "/-/" + name + "-1.0.0.tgz"
	fields := fmt.Sprintf(`"name": %q, "version": "1.0.0", "bin": {"npm-%[1]s": "cli.js"}`, name)
	body := tarred(t, "package", files{
		"package.json": "{" + fields + "}",
		"index.js":     fmt.Sprint("exports.number = () => ", number),
		"cli.js":       "#!/usr/bin/env node\nconsole.log('number', require('.').number())",
	})
	sum := sha512.Sum512(body)
	r.addArchive(name, page, body)
	r.pages["npm.test/"+name] = fmt.Appendf(nil, `{"name": %q, "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00Z"},
		"versions": {"1.0.0": {%s, "dist": {"tarball": "http://%s", "integrity": "sha512-%s"}}}}`, name, fields, page, base64.StdEncoding.EncodeToString(sum[:]))
}

func (r *registries) addWheel(t *testing.T, name string, number int) {
	file, info := name+"-1.0.0-py3-none-any.whl", name+"-1.0.0.dist-info/"
	r.addArchive(name, r.local+"/wheels/"+file, zipped(t, "", files{
		name + ".py":              fmt.Sprintf("def number(): return %d\ndef main(): print('number', number())\n", number),
		info + "METADATA":         "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0.0\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\npip-" + name + " = " + name + ":main\n",
		info + "RECORD":           "",
	}))
	r.pages[r.local+"/simple/"+name+"/"] = fmt.Appendf(nil, `<!DOCTYPE html><a href="/wheels/%s">%[1]s</a>`, file)
}

func (r *registries) addCrate(t *testing.T, name string, number int) {
	body := tarred(t, name+"-1.0.0", files{
		"Cargo.toml": fmt.Sprintf("[package]\nname = %q\nversion = \"1.0.0\"\nedition = \"2021\"\n", name),
		"src/lib.rs": fmt.Sprintf("pub fn number() -> i32 { %d }\n", number),
	})
	r.addArchive(name, r.local+"/crates/"+name+"/1.0.0/download", body)
	r.pages[r.local+"/index/config.json"] = fmt.Appendf(nil, `{"dl": "http://%s/crates"}`, r.local)
	r.pages[path.Join(r.local, "index", name[:2], name[2:4], name)] = fmt.Appendf(nil,
		`{"name": %q, "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, name, sha256.Sum256(body))
}

// addJar has the number in a resource, which needs no compiler.
func (r *registries) addJar(t *testing.T, name string, number int) {
	at := r.local + "/maven/example/" + name + "/1.0.0/" + name + "-1.0.0"
	r.pages[at+".pom"] = []byte("<project><modelVersion>4.0.0</modelVersion>" + coordinates(name) + "</project>")
	r.addArchive(name, at+".jar", zipped(t, "", files{name: fmt.Sprint(number)}))
}

func coordinates(name string) string {
	return "<groupId>example</groupId><artifactId>" + name + "</artifactId><version>1.0.0</version>"
}

// files has texts by their paths.
type files map[string]string

func (f files) fs() fstest.MapFS {
	all := fstest.MapFS{}
	for name, text := range f {
		all[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return all
}

func zipped(t *testing.T, dir string, content files) []byte {
	var body bytes.Buffer
	archive := zip.NewWriter(&body)
	for name, text := range content {
		file, err := archive.Create(path.Join(dir, name))
		check.Must(t, err)
		_, err = io.WriteString(file, text)
		check.Must(t, err)
	}
	check.Must(t, archive.Close())
	return body.Bytes()
}

func tarred(t *testing.T, dir string, content files) []byte {
	var body bytes.Buffer
	compressed := gzip.NewWriter(&body)
	archive := tar.NewWriter(compressed)
	for name, text := range content {
		check.Must(t, archive.WriteHeader(&tar.Header{Name: path.Join(dir, name), Mode: 0o644, Size: int64(len(text))}))
		_, err := io.WriteString(archive, text)
		check.Must(t, err)
	}
	check.Must(t, archive.Close())
	check.Must(t, compressed.Close())
	return body.Bytes()
}
