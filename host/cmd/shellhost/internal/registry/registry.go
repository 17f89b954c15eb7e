// Package registry publishes and fetches modules as OCI artifacts. It is the only code that touches oras.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"oras.land/oras-go/v2/errdef"
	oci "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// Scheme begins every reference.
const Scheme = "oci://"

// The media types of the CNCF's layout for Wasm.
const (
	configType = "application/vnd.wasm.config.v0+json"
	layerType  = "application/wasm"
)

// mostTime bounds a whole transfer, for a registry that trickles.
const mostTime = 15 * time.Minute

// A Reference names an artifact.
type Reference struct{ ref oci.Reference }

// Parse reads oci://REGISTRY/NAME:TAG or oci://REGISTRY/NAME@DIGEST.
func Parse(s string) (Reference, error) {
	const form = "write oci://REGISTRY/NAME:TAG or oci://REGISTRY/NAME@sha256:DIGEST, with NAME in lower case"
	rest, ok := strings.CutPrefix(s, Scheme)
	_, address, _ := strings.Cut(s, "://")
	if server, _, _ := strings.Cut(address, "/"); strings.Contains(server, "@") {
		// It is not repeated, and would otherwise be written into the configuration.
		return Reference{}, errors.New("a reference takes no password; store it with docker login")
	}
	ref, err := oci.ParseReference(rest)
	switch {
	case !ok:
		return Reference{}, fmt.Errorf("%q is not in a registry; %s", s, form)
	case err != nil:
		return Reference{}, fmt.Errorf("%q: %w; %s", s, err, form)
	case ref.Reference == "":
		return Reference{}, fmt.Errorf("%q has no tag; %s", s, form)
	}
	return Reference{ref}, nil
}

// Base returns the last part of the artifact's name.
func (r Reference) Base() string {
	return r.ref.Repository[strings.LastIndexByte(r.ref.Repository, '/')+1:]
}

// Pinned reports whether r has a digest, and not a tag.
func (r Reference) Pinned() bool { return r.ref.ValidateReferenceAsDigest() == nil }

func (r Reference) String() string { return Scheme + r.ref.String() }

// use runs a transfer within mostTime, and adds the mend to the errors that have one.
func (r Reference) use(ctx context.Context, untrusted paths.Untrusted, transfer func(context.Context, *remote.Repository) error) error {
	ctx, cancel := context.WithTimeout(ctx, mostTime)
	defer cancel()
	client, plain, err := connect(ctx, r.ref.Host())
	if err == nil {
		err = transfer(ctx, &remote.Repository{Reference: r.ref, PlainHTTP: plain, Client: &auth.Client{
			Client: client, Cache: auth.NewCache(), Credential: dockerCredential(untrusted), Header: http.Header{"User-Agent": {"shellhost"}},
		}})
	}
	refusal, refused := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound), refused && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden):
		return fmt.Errorf("the registry refused access (%w); check the name, and store credentials with docker login %s", err, r.ref.Registry)
	case errors.Is(err, errdef.ErrNotFound):
		return fmt.Errorf("the registry does not have it (%w); check the name, and the tag or digest", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w; plain HTTP is used only on loopback", err)
	}
	return err
}
