//go:build polyglot

package daywork

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// registries serves Go's and npm's packages as go.test and npm.test, which only
// its proxy knows, and Python's, Cargo's and Maven's on a port of the machine's loopback.
type registries struct {
	local string // as localhost:PORT
	proxy string // a URL
	// pages has the bodies by host and path, and archives says which package some of them are.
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
		r.addJar(t, name, number)
	}
	// Debian's compiler plugin imports this list of versions, and uses nothing on it.
	r.pages[r.local+"/maven/org/junit/junit-bom/debian/junit-bom-debian.pom"] = []byte(`<project><modelVersion>4.0.0</modelVersion>
		<groupId>org.junit</groupId><artifactId>junit-bom</artifactId><version>debian</version><packaging>pom</packaging></project>`)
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
		if req.Method == http.MethodGet {
			r.downloads = append(r.downloads, archive)
		}
		w.Header().Set("Cache-Control", "max-age=86400")
	}
	r.credentials = append(r.credentials, req.Header.Values("Authorization")...)
	r.mu.Unlock()
	if body, ok := r.page(page); ok {
		_, _ = w.Write(body)
	} else {
		http.NotFound(w, req)
	}
}

// take returns the packages that were downloaded, and the credentials that were sent, since it was last called.
func (r *registries) take() (downloads, credentials []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	downloads = slices.Compact(slices.Sorted(slices.Values(r.downloads)))
	credentials = r.credentials
	r.downloads = nil
	r.credentials = nil
	return downloads, credentials
}
