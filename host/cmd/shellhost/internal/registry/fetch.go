package registry

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	spec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/shellhost/shellhost/host/internal/paths"
)

const maxManifest = 4 << 20

// imageFile is where an image, as hyper-mcp's plugins are published, has its module.
const imageFile = "/plugin.wasm"

var errNoModule = errors.New("it contains no plugin: that is a layer of type " + layerType + ", or an image with " + imageFile)

// A listing is an image's manifest, or an index of them.
type listing struct{ Layers, Manifests []spec.Descriptor }

// Fetch returns the module that r names, if it has at most limit bytes. Everything is checked against its digest.
// No credential helper is taken from an untrusted folder.
func (r Reference) Fetch(ctx context.Context, limit int64, untrusted paths.Untrusted) (module []byte, err error) {
	err = r.use(ctx, untrusted, func(ctx context.Context, repository *remote.Repository) error {
		found, err := fetchListing(ctx, repository, r.ref.Reference)
		if err == nil && len(found.Manifests) > 0 {
			found, err = fetchListing(ctx, repository, choose(found.Manifests).Digest.String())
		}
		if err == nil {
			module, err = fetchModule(ctx, repository, found.Layers, limit)
		}
		return err
	})
	return module, err
}

func fetchListing(ctx context.Context, repository *remote.Repository, reference string) (found listing, err error) {
	descriptor, body, err := repository.FetchReference(ctx, reference)
	if err != nil {
		return found, err
	}
	defer body.Close()
	if descriptor.Size > maxManifest {
		return found, fmt.Errorf("its OCI manifest is past the limit of %d MiB", maxManifest>>20)
	}
	text, err := readChecked(body, descriptor)
	if err != nil {
		return found, err
	}
	if err := json.Unmarshal(text, &found); err != nil {
		return found, fmt.Errorf("its OCI manifest is damaged: %w", err)
	}
	for _, part := range slices.Concat(found.Layers, found.Manifests) {
		if part.Digest.Validate() != nil || part.Size < 0 {
			return found, errors.New("its OCI manifest is damaged: a part lacks a valid digest or size")
		}
	}
	return found, nil
}

// choose picks from an index. An image that is built for several machines has the same module in each,
// and its attestations have the architecture "unknown".
func choose(manifests []spec.Descriptor) spec.Descriptor {
	is := func(m spec.Descriptor, architecture string) bool {
		return m.Platform != nil && m.Platform.Architecture == architecture
	}
	i := slices.IndexFunc(manifests, func(m spec.Descriptor) bool { return is(m, "wasm") })
	if i < 0 {
		i = slices.IndexFunc(manifests, func(m spec.Descriptor) bool { return !is(m, "unknown") })
	}
	return manifests[max(i, 0)]
}

func fetchModule(ctx context.Context, repository *remote.Repository, layers []spec.Descriptor, limit int64) ([]byte, error) {
	modules := slices.DeleteFunc(slices.Clone(layers), func(l spec.Descriptor) bool {
		return l.MediaType != layerType && !strings.HasSuffix(l.MediaType, "+wasm")
	})
	if len(modules) > 1 {
		return nil, fmt.Errorf("it contains %d modules, and a plugin is one", len(modules))
	} else if len(modules) == 1 {
		layers = modules
	}
	// Of an image's layers, the last that has the file counts. The limits are for them all.
	left := limit
	unpacked := &io.LimitedReader{N: 2 * limit}
	for _, layer := range slices.Backward(layers) {
		left -= layer.Size
		if left < 0 {
			return nil, tooLarge(limit)
		}
		body, err := repository.Blobs().Fetch(ctx, layer)
		if err != nil {
			return nil, err
		}
		data, err := readChecked(body, layer)
		body.Close()
		// Left to itself, oras push calls any file a tar.
		if err != nil || len(modules) == 1 || bytes.HasPrefix(data, []byte("\x00asm")) {
			return data, err
		}
		if module, err := unpack(data, unpacked, limit); err != nil || module != nil {
			return module, err
		}
	}
	return nil, errNoModule
}

func tooLarge(limit int64) error {
	return fmt.Errorf("it is too large: the limit for a module is %d MiB", limit>>20)
}

func readChecked(body io.Reader, descriptor spec.Descriptor) ([]byte, error) {
	data, err := content.ReadAll(body, descriptor)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the download was cut short (%w); try again", err)
	case errors.Is(err, content.ErrMismatchedDigest), errors.Is(err, content.ErrTrailingData):
		return nil, fmt.Errorf("what the registry sent does not match its digest, %s", descriptor.Digest)
	}
	return data, err
}

// unpack returns the module in one layer of an image, or nil. It reads the layer through unpacked.
func unpack(layer []byte, unpacked *io.LimitedReader, limit int64) ([]byte, error) {
	unpacked.R = bytes.NewReader(layer)
	if zipped, err := gzip.NewReader(bytes.NewReader(layer)); err == nil {
		unpacked.R = zipped
	}
	for archive := tar.NewReader(unpacked); ; {
		file, err := archive.Next()
		switch {
		case unpacked.N <= 0:
			return nil, tooLarge(limit)
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("%w; a layer is no tar, plain or gzipped (%w)", errNoModule, err)
		}
		switch name := path.Join("/", file.Name); {
		case name == "/.wh."+imageFile[1:], name == imageFile && file.Typeflag != tar.TypeReg: // It was deleted, or is a link.
			return nil, errNoModule
		case name == imageFile && file.Size > limit:
			return nil, tooLarge(limit)
		case name == imageFile:
			return io.ReadAll(archive)
		}
	}
}
