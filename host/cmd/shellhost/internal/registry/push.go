package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/opencontainers/image-spec/specs-go"
	spec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// Push publishes a module under r's tag, and returns the reference that pins it.
// The same module and name always get the same digest.
// No credential helper is taken from an untrusted folder.
func (r Reference) Push(ctx context.Context, module []byte, untrusted paths.Untrusted) (Reference, error) {
	layer := content.NewDescriptorFromBytes(layerType, module)
	layer.Annotations = map[string]string{spec.AnnotationTitle: r.Base() + ".wasm"}
	// Some readers insist on a time, and the real one would change the digest.
	settings := fmt.Appendf(nil, `{"created":"1970-01-01T00:00:00Z","architecture":"wasm","os":"wasip1","layerDigests":[%q]}`, layer.Digest)
	config := content.NewDescriptorFromBytes(configType, settings)
	text, err := json.Marshal(spec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: spec.MediaTypeImageManifest, Config: config, Layers: []spec.Descriptor{layer},
	})
	if err != nil {
		return r, err
	}
	manifest := content.NewDescriptorFromBytes(spec.MediaTypeImageManifest, text)
	err = r.use(ctx, untrusted, func(ctx context.Context, repository *remote.Repository) error {
		if err := repository.Push(ctx, layer, bytes.NewReader(module)); err != nil {
			return err
		}
		if err := repository.Push(ctx, config, bytes.NewReader(settings)); err != nil {
			return err
		}
		// The tag moves last, so a push that fails leaves it where it was.
		return repository.PushReference(ctx, manifest, bytes.NewReader(text), r.ref.Reference)
	})
	r.ref.Reference = manifest.Digest.String()
	return r, err
}
