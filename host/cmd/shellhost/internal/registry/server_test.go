package registry

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"

	spec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// A server is a registry of one repository, in memory and on loopback.
type server struct {
	*testing.T
	address string
	// first sees each request, and reports whether it has answered. It is set before the first request.
	first func(http.ResponseWriter, *http.Request) bool
	// parts has the blobs and manifests, by digest and by tag.
	parts sync.Map
}

func newServer(t *testing.T) *server {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	s := &server{T: t, first: func(http.ResponseWriter, *http.Request) bool { return false }}
	running := httptest.NewServer(s)
	t.Cleanup(running.Close)
	s.address = running.Listener.Addr().String()
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, found := s.parts.Load(path.Base(r.URL.Path))
	switch {
	case s.first(w, r), r.URL.Path == "/v2/":
	case r.Method == http.MethodPost:
		w.Header().Set("Location", "/v2/me/lint/blobs/uploads/1")
		w.WriteHeader(http.StatusAccepted)
	case r.Method == http.MethodPut:
		body, _ := io.ReadAll(r.Body)
		s.parts.Store(path.Base(r.URL.Path), body)
		s.put("", body)
		w.WriteHeader(http.StatusCreated)
	case !found:
		http.NotFound(w, r)
	default:
		w.Header().Set("Content-Type", spec.MediaTypeImageManifest)
		w.Header().Set("Content-Length", strconv.Itoa(len(data.([]byte))))
		_, _ = w.Write(data.([]byte))
	}
}

func (s *server) put(mediaType string, data []byte) spec.Descriptor {
	d := content.NewDescriptorFromBytes(mediaType, data)
	s.parts.Store(d.Digest.String(), data)
	return d
}

// tag stores a manifest or an index as v1.
func (s *server) tag(l listing) spec.Descriptor {
	text, err := json.Marshal(l)
	check.Must(s, err)
	s.parts.Store("v1", text)
	return s.put(spec.MediaTypeImageManifest, text)
}

func (s *server) layers(layers ...spec.Descriptor) spec.Descriptor {
	return s.tag(listing{Layers: layers})
}

func (s *server) ref() Reference {
	ref, err := Parse(Scheme + s.address + "/me/lint:v1")
	check.Must(s, err)
	return ref
}

func (s *server) fetches(ref Reference, want string) {
	s.Helper()
	got, err := ref.Fetch(s.Context(), limit, nil)
	check.Must(s, err)
	check.Equal(s, "the module", string(got), want)
}

func (s *server) refuses(ref Reference, want string) {
	s.Helper()
	if got, err := ref.Fetch(s.Context(), limit, nil); got != nil || err == nil || !strings.Contains(err.Error(), want) {
		s.Errorf("got %d bytes and %v, want %q", len(got), err, want)
	}
}
