//go:build polyglot

package daywork

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// Every registry has these two packages, each with a function that returns its number.
// A warm home has fetched the first.
var packages = map[string]int{"stored": 40, "fresh": 2}

// registries serves Go's and npm's packages as go.test and npm.test, which only
// its proxy knows, and pip's and Cargo's on a port of the machine's loopback.
type registries struct {
	local string // as localhost:PORT
	proxy string // a URL
	// pages has the bodies by host and path, and archives says which package some of them are, as in "npm fresh".
	pages    map[string][]byte
	archives map[string]string

	mu          sync.Mutex // guards what follows
	downloads   []string
	credentials []string
}

func newRegistries(t *testing.T) *registries {
	r := &registries{pages: map[string][]byte{}, archives: map[string]string{}}
	server := httptest.NewUnstartedServer(r)
	address := server.Listener.Addr().(*net.TCPAddr)
	r.local = fmt.Sprint("localhost:", address.Port)
	for name, number := range packages {
		r.addModule(t, name, number)
		r.addNpmPackage(t, name, number)
		r.addWheel(t, name, number)
		r.addCrate(t, name, number)
	}
	server.Start()
	t.Cleanup(server.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case !strings.HasSuffix(strings.TrimSuffix(req.Host, ":80"), ".test"):
			t.Errorf("the proxy was asked for %s", req.Host)
			w.WriteHeader(http.StatusBadGateway)
		case req.Method != http.MethodConnect:
			r.ServeHTTP(w, req)
		default:
			if err := tunnel(w, address); err != nil {
				t.Errorf("the tunnel to %s: %v", req.Host, err)
			}
		}
	}))
	t.Cleanup(proxy.Close)
	r.proxy = proxy.URL
	return r
}

func tunnel(w http.ResponseWriter, to *net.TCPAddr) error {
	server, err := net.DialTCP("tcp", nil, to)
	if err != nil {
		return err
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, buffered.Reader)
		_ = server.CloseWrite()
	}()
	_, _ = io.Copy(client, server)
	return nil
}

func (r *registries) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	page := strings.TrimSuffix(req.Host, ":80") + req.URL.Path
	r.mu.Lock()
	if archive, ok := r.archives[page]; ok {
		r.downloads = append(r.downloads, archive)
		w.Header().Set("Cache-Control", "max-age=86400")
	}
	r.credentials = append(r.credentials, req.Header.Values("Authorization")...)
	r.mu.Unlock()
	if body, ok := r.pages[page]; ok {
		_, _ = w.Write(body)
	} else {
		http.NotFound(w, req)
	}
}

// take returns the packages that were downloaded, and the credentials that were sent, since it was last called.
func (r *registries) take() (downloads, credentials []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	downloads = r.downloads
	credentials = r.credentials
	r.downloads = nil
	r.credentials = nil
	return downloads, credentials
}

func (r *registries) addArchive(tool, name, page string, body []byte) {
	r.pages[page] = body
	r.archives[page] = tool + " " + name
}

func (r *registries) addModule(t *testing.T, name string, number int) {
	module := "example.com/" + name
	at, mod := "go.test/"+module+"/@v/", "module "+module+"\n"
	r.pages[at+"list"], r.pages[at+"v1.0.0.info"], r.pages[at+"v1.0.0.mod"] = []byte("v1.0.0\n"), []byte(`{"Version": "v1.0.0"}`), []byte(mod)
	r.addArchive("go", name, at+"v1.0.0.zip", zipped(t, module+"@v1.0.0", files{
		"go.mod": mod, "number.go": fmt.Sprintf("package %s\n\nfunc Number() int { return %d }\n", name, number),
	}))
}

func (r *registries) addNpmPackage(t *testing.T, name string, number int) {
	page := "npm.test/" + name + "/-/" + name + "-1.0.0.tgz"
	body := tarred(t, "package", files{
		"package.json": fmt.Sprintf(`{"name": %q, "version": "1.0.0"}`, name), "index.js": fmt.Sprint("exports.number = () => ", number),
	})
	sum := sha512.Sum512(body)
	r.addArchive("npm", name, page, body)
	r.pages["npm.test/"+name] = fmt.Appendf(nil, `{"name": %q, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
		{"name": %[1]q, "version": "1.0.0", "dist": {"tarball": "http://%s", "integrity": "sha512-%s"}}}}`, name, page, base64.StdEncoding.EncodeToString(sum[:]))
}

func (r *registries) addWheel(t *testing.T, name string, number int) {
	file, info := name+"-1.0.0-py3-none-any.whl", name+"-1.0.0.dist-info/"
	r.addArchive("pip", name, r.local+"/wheels/"+file, zipped(t, "", files{
		name + ".py":      fmt.Sprintf("def number(): return %d\n", number),
		info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0.0\n",
		info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "RECORD":   "",
	}))
	r.pages[r.local+"/simple/"+name+"/"] = fmt.Appendf(nil, `<!DOCTYPE html><a href="/wheels/%s">%[1]s</a>`, file)
}

func (r *registries) addCrate(t *testing.T, name string, number int) {
	body := tarred(t, name+"-1.0.0", files{
		"Cargo.toml": fmt.Sprintf("[package]\nname = %q\nversion = \"1.0.0\"\nedition = \"2021\"\n", name),
		"src/lib.rs": fmt.Sprintf("pub fn number() -> i32 { %d }\n", number),
	})
	r.addArchive("cargo", name, r.local+"/crates/"+name+"/1.0.0/download", body)
	r.pages[r.local+"/index/config.json"] = fmt.Appendf(nil, `{"dl": "http://%s/crates"}`, r.local)
	r.pages[path.Join(r.local, "index", name[:2], name[2:4], name)] = fmt.Appendf(nil,
		`{"name": %q, "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, name, sha256.Sum256(body))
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
