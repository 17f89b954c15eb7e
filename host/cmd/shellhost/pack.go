package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/install"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/manifest"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/registry"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/replace"
	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/internal/wasm"
)

func packCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "pack CONFIG -o OUT.wasm",
		Short: "Write a plugin's module and the grant that it asks for as one file",
		Long: `Write the module of a configuration's one plugin, with its name and entry inside as
a manifest. That file is all that shellhost add needs.`,
		Example:               "  shellhost pack shellhost.yaml -o lint.wasm",
		Args:                  cobra.ExactArgs(1),
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if output == "" {
				return usageError(errors.New("-o is empty; name the file to write"))
			}
			out, err := replace.Read(output, "a module", wasm.MaxSize)
			if err != nil {
				return usageError(fmt.Errorf("cannot write %s: %w", output, err))
			} else if len(out.Old) > 0 && !bytes.HasPrefix(out.Old, []byte("\x00asm")) {
				return usageError(fmt.Errorf("%s is not a module, so it is not overwritten; name another file, or remove that one", output))
			}
			name, packed, err := pack(cmd.Context(), args[0])
			if err != nil {
				return usageError(err)
			}
			out.Mode = 0o666
			if err := out.Save(packed); err != nil {
				return fmt.Errorf("cannot write %s: %w", output, err)
			}
			say(cmd, fmt.Sprintf("Packed %s into %s: %d bytes, sha256 %x", name, output, len(packed), sha256.Sum256(packed)))
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the module to this `file`")
	_ = cmd.MarkFlagRequired("output") // It fails only for a flag that does not exist.
	return cmd
}

func pack(ctx context.Context, config string) (name string, packed []byte, err error) {
	text, err := bounded.ReadFile(config, "a configuration", 1<<20)
	if err != nil {
		return "", nil, err
	}
	m, plugin, err := manifest.FromConfig(config, text)
	if err != nil {
		return "", nil, err
	}
	module, err := install.ReadModule(plugin)
	if err != nil {
		return "", nil, err
	}
	if packed, err = m.Pack(module); err == nil {
		err = install.CheckModule(ctx, packed, m)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", plugin.Path, err)
	}
	return m.Name, packed, nil
}

func pushCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "push FILE oci://REGISTRY/NAME:TAG",
		Short: "Publish a packed plugin in an OCI registry",
		Long: `Publish a packed plugin in an OCI registry, in the CNCF's layout for Wasm. It uses the
credentials that docker login has stored, and plain HTTP only on loopback.`,
		Example: "  shellhost push lint.wasm oci://registry.example.com/me/lint:1.2.0",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ref, err := registry.Parse(args[1])
			if err != nil {
				return usageError(err)
			} else if ref.Pinned() {
				return usageError(errors.New("push to a tag, as in oci://REGISTRY/NAME:1.0.0; the digest follows from the file"))
			}
			module, err := bounded.ReadFile(args[0], "a module", wasm.MaxSize)
			if err != nil {
				return usageError(err)
			}
			m, err := manifest.Read(module)
			if err == nil {
				err = install.CheckModule(cmd.Context(), module, m)
			}
			if err != nil {
				return usageError(fmt.Errorf("%s: %w", args[0], err))
			} else if m == nil {
				warn(cmd, args[0]+" has no manifest, so it will be added with no grant; shellhost pack gives it one")
			}
			untrusted, err := untrustedByDefault()
			if err != nil {
				return err
			}
			pinned, err := ref.Push(cmd.Context(), module, untrusted)
			if err != nil {
				return fmt.Errorf("cannot push to %s: %w", ref, err)
			}
			say(cmd, "Pushed "+ref.String()+". To install exactly this module:")
			say(cmd, "  shellhost add "+pinned.String())
			return nil
		},
	}
}
