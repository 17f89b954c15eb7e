package registry

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	spec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

const (
	module = "\x00asm\x01\x00\x00\x00 and so on"
	limit  = 1 << 20
)

func TestPushAndFetchByTagAndDigest(t *testing.T) {
	s := newServer(t)
	s.refuses(s.ref(), "does not have it")
	pinned, err := s.ref().Push(t.Context(), []byte(module), nil)
	check.Must(t, err)
	again, err := s.ref().Push(t.Context(), []byte(module), nil)
	check.Must(t, err)
	check.Equal(t, "the digest of a second push", again.String(), pinned.String())
	_, err = s.ref().Push(t.Context(), []byte(module+"2"), nil)
	check.Must(t, err)
	s.fetches(s.ref(), module+"2")
	s.fetches(pinned, module)

	moved, _ := s.parts.Load("v1")
	s.parts.Store(pinned.ref.Reference, moved)
	s.refuses(pinned, "digest mismatch")
}

func TestDockersCredentials(t *testing.T) {
	s := newServer(t)
	s.layers(s.put(layerType, []byte(module)))
	s.first = func(w http.ResponseWriter, r *http.Request) bool {
		switch user, password, _ := r.BasicAuth(); {
		case r.Header.Get("Authorization") == "Bearer granted":
			return false
		case r.URL.Path == "/token" && user == "me" && password == "sesame":
			fmt.Fprint(w, `{"token":"granted"}`)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		return true
	}
	dir := os.Getenv("DOCKER_CONFIG")
	write := func(name, text string) { check.WriteProgram(t, filepath.Join(dir, name), []byte(text)) }
	login := func(pair string) {
		write("config.json", fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, s.address, base64.StdEncoding.EncodeToString([]byte(pair))))
	}
	s.refuses(s.ref(), "docker login "+s.address)
	login("me:wrong")
	s.refuses(s.ref(), "docker login "+s.address)
	login("me:sesame")
	s.fetches(s.ref(), module)

	write("config.json", `{"credsStore":"test"}`)
	s.refuses(s.ref(), "cannot read Docker's credentials")
	write("docker-credential-test", "#!/bin/sh\necho '{\"Username\":\"me\",\"Secret\":\"sesame\"}'\n")
	t.Setenv("PATH", dir)
	s.fetches(s.ref(), module)

	write("config.json", fmt.Sprintf(`{"credsStore":"test","credHelpers":{%q:"empty"}}`, s.address))
	write("docker-credential-empty", "#!/bin/sh\necho credentials not found in native keychain; exit 1\n")
	s.refuses(s.ref(), "docker login "+s.address)
}

// image returns a gzipped tar of names, each followed by its contents.
func image(t *testing.T, files ...string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for i := 0; i < len(files); i += 2 {
		check.Must(t, archive.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1]))}))
		_, err := io.WriteString(archive, files[i+1])
		check.Must(t, err)
	}
	check.Must(t, errors.Join(archive.Close(), zipped.Close()))
	return out.Bytes()
}

func TestOtherLayouts(t *testing.T) {
	s := newServer(t)
	layer := func(files ...string) spec.Descriptor { return s.put(spec.MediaTypeImageLayerGzip, image(t, files...)) }
	built := s.layers(layer("plugin.wasm", "older"), layer("a", "b", "./plugin.wasm", module), layer("doc/plugin.wasm", "other"))
	s.fetches(s.ref(), module)

	attestation := s.layers()
	attestation.Platform = &spec.Platform{Architecture: "unknown"}
	built.Platform = &spec.Platform{Architecture: "arm64"}
	s.tag(listing{Manifests: []spec.Descriptor{attestation, built}})
	s.fetches(s.ref(), module)

	s.layers(s.put(spec.MediaTypeImageLayer, []byte(module)))
	s.fetches(s.ref(), module)

	s.layers(layer("plugin.wasm", module), layer(".wh.plugin.wasm", ""))
	s.refuses(s.ref(), "contains no plugin")
	s.layers(s.put(layerType, []byte("a")), s.put(layerType, []byte("b")))
	s.refuses(s.ref(), "contains 2 modules")
	s.layers(layer("plugin.wasm", strings.Repeat("0", limit+1)))
	s.refuses(s.ref(), "too large")
	s.layers(layer("padding", strings.Repeat("0", 2*limit), "plugin.wasm", module))
	s.refuses(s.ref(), "too large")
}

func TestBadDownloads(t *testing.T) {
	for want, answer := range map[string]http.HandlerFunc{
		"does not match its digest": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.ToUpper(module)) },
		"cut short": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(module)))
			fmt.Fprint(w, module[:5])
		},
		"does not match": func(w http.ResponseWriter, _ *http.Request) { // It never ends.
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, module)
			}
		},
	} {
		s := newServer(t)
		s.layers(s.put(layerType, []byte(module)))
		s.first = func(w http.ResponseWriter, r *http.Request) bool {
			blob := strings.Contains(r.URL.Path, "/blobs/")
			if blob {
				answer(w, r)
			}
			return blob
		}
		s.refuses(s.ref(), want)
	}

	s := newServer(t)
	absent := s.put(layerType, nil)
	absent.Size = limit + 1
	s.layers(absent)
	s.refuses(s.ref(), "the limit for a module is 1 MiB")
	s.layers(spec.Descriptor{MediaType: layerType, Digest: "../../other"})
	s.refuses(s.ref(), "valid digest")
}

func TestASilentRegistryIsGivenUp(t *testing.T) {
	defer func(was time.Duration) { quietTime = was }(quietTime)
	quietTime = 50 * time.Millisecond
	s := newServer(t)
	s.first = func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true }
	s.refuses(s.ref(), "timeout")
}

func TestTLSOnLoopbackIsVerified(t *testing.T) {
	s := newServer(t)
	secure := httptest.NewUnstartedServer(s)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	s.address = secure.Listener.Addr().String()
	s.refuses(s.ref(), "certificate")
}

// A redirector stands in for the network. It sends the first request on to its own value, and answers that.
type redirector string

func (to redirector) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if r.URL.String() != string(to) {
		http.Redirect(w, r, string(to), http.StatusTemporaryRedirect)
	}
	return w.Result(), nil
}

func TestPlainHTTPStaysOnLoopback(t *testing.T) {
	for _, test := range []struct {
		to             redirector
		local, allowed bool
	}{
		{"https://blobs.invalid/x", false, true},
		{"http://blobs.invalid/x", false, false},
		{"http://127.0.0.1/x", false, false},
		{"http://[::1]:5000/x", true, true},
		{"http://LOCALHOST/x", true, true},
		{"http://localhost.invalid/x", true, false},
		{"http://127.0.0.1.invalid/x", true, false},
	} {
		g := guard{secure: test.to}
		if test.local {
			g.plain = test.to
		}
		response, err := (&http.Client{Transport: g}).Get("https://registry.invalid/v2/")
		if err == nil {
			response.Body.Close()
		}
		check.Equal(t, fmt.Sprintf("%s is followed (%v)", test.to, err), err == nil, test.allowed)
	}

	client, plain, err := connect(t.Context(), "registry.invalid") // It sends nothing to a registry that is not on loopback.
	check.Must(t, err)
	check.Equal(t, "another registry may get plain HTTP", plain || client.Transport.(guard).plain != nil, false)
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"https://example.com/a:1":         "not in a registry",
		"oci://example.com/a":             "no tag",
		"oci://example.com/A:1":           "lower case",
		"oci://example.com/a@sha256:00":   "digest",
		"oci://me:sesame@example.com/a:1": "takes no password",
		"https://me:sesame@example.com/a": "takes no password",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
