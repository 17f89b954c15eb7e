package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/install"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/manifest"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/render"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/scaffold"
	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/internal/document"
	"github.com/shellhost/shellhost/host/internal/wasm"
)

// An inspection is what inspect learns of a module.
type inspection struct {
	Path    string      `json:"path"`
	Size    int         `json:"size"`
	SHA256  string      `json:"sha256"`
	Tools   []wasm.Tool `json:"tools"`
	Imports []string    `json:"imports"`
	// Manifest is nil if the module has none, or one that ManifestError refuses.
	Manifest      *manifest.Manifest `json:"manifest,omitempty"`
	ManifestError string             `json:"manifestError,omitempty"`
}

func inspectCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect FILE.wasm",
		Short: "Show a module's tools, imports, manifest, size and sha256, and a configuration for it",
		Long: "Show a module's tools, imports, manifest, size and sha256, and a configuration block to paste.\n" +
			"The module runs only to list its tools, in the sandbox and with no shells.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := bounded.ReadFile(args[0], "a module", wasm.MaxSize)
			if err != nil {
				return usageError(err)
			}
			path, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			// A host ignores the manifest, so a bad one is no reason to show nothing else.
			m, badManifest := manifest.Read(data)
			source := wasm.Source{Name: moduleName(path), Wasm: data}
			if m != nil {
				plugin, _ := m.Plugin() // Read has checked it.
				source.Config = plugin.Config
				source.Memory = plugin.Memory
			}
			module, err := wasm.Load(cmd.Context(), source)
			if err != nil {
				return usageError(fmt.Errorf("%s: %s", args[0], render.Text(err.Error())))
			}
			defer module.Close()
			sum := sha256.Sum256(data)
			found := inspection{path, len(data), hex.EncodeToString(sum[:]), module.Tools(), module.Imports(), m, ""}
			if badManifest != nil {
				found.ManifestError = badManifest.Error()
			}
			if asJSON {
				return render.JSON(cmd.OutOrStdout(), found)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), found.String())
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the tools' whole schemas")
	return cmd
}

// moduleName names a plugin after its file or, if that says nothing, after its project's folder.
func moduleName(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if name == "plugin" {
		project, _, _ := strings.Cut(filepath.Dir(path), "/target/wasm32-")
		name = filepath.Base(project)
	}
	return scaffold.PluginName(name)
}

func (in inspection) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "File:    %s\nSize:    %d bytes\nSHA-256: %s\n\nTools:\n", render.Line(in.Path), in.Size, in.SHA256)
	for _, tool := range in.Tools {
		fmt.Fprintf(&b, "  %s(%s)\n", tool.Name, render.Line(parameters(tool.InputSchema)))
		if tool.Description != "" {
			// All of it, since a model will read all of it.
			fmt.Fprintf(&b, "      %s\n", strings.ReplaceAll(render.Text(tool.Description), "\n", "\n      "))
		}
	}

	b.WriteString("\nImports:\n")
	byModule := map[string][]string{}
	for _, name := range slices.Sorted(slices.Values(in.Imports)) {
		module, function, _ := strings.Cut(name, ".")
		byModule[module] = append(byModule[module], function)
	}
	for _, module := range slices.Sorted(maps.Keys(byModule)) {
		fmt.Fprintf(&b, "  %s\n", render.Line(module+": "+strings.Join(slices.Compact(byModule[module]), ", ")))
	}

	if in.Manifest != nil {
		fmt.Fprintf(&b, "\nManifest, which shellhost add would ask you to grant:\n")
		for line := range strings.Lines(install.Describe(in.Manifest)) {
			b.WriteString("  " + line)
		}
	} else if in.ManifestError != "" {
		fmt.Fprintf(&b, "\nManifest:\n  shellhost add refuses this module: %s\n", render.Line(in.ManifestError))
	}

	entry := document.NewMap().Set("path", document.NewString(in.Path))
	fmt.Fprintf(&b, "\nConfiguration:\n\nplugins:\n  %s:\n    %s\n    sha256: %q\n", moduleName(in.Path), strings.Join(entry.Lines(true), "\n    "), in.SHA256)
	if slices.Contains(byModule[abi.Namespace], abi.FuncStart) {
		b.WriteString("    allow: []  # the commands that it may run, such as [git status, git log *]\n")
	}
	return b.String()
}

// parameters lists a schema's properties, with a ? after each optional one.
func parameters(schema json.RawMessage) string {
	root, err := document.FromJSON(schema)
	if err != nil {
		return ""
	}
	required := cmp.Or(root.Get("required"), document.NewList())
	var names []string
	for _, key := range cmp.Or(root.Get("properties"), document.NewMap()).Keys {
		if slices.ContainsFunc(required.Items, key.Equal) {
			names = append(names, key.Text)
		} else {
			names = append(names, key.Text+"?")
		}
	}
	return strings.Join(names, ", ")
}
