package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/install"
	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/host/internal/paths"
)

// untrustedFolders returns the folders that a sandboxed shell may have written. This command takes no program from them.
//
// An agent starts a host in any folder, so no file lists every workspace. The working directory
// and the projects on PATH therefore count too, besides the workspaces and write paths of the configuration.
func untrustedFolders(file *config.File) (paths.Untrusted, error) {
	current, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot find the current folder; change to one that exists: %w", err)
	}
	workspaces := []string{current, paths.Abs(current, file.Host.Workspace)}
	for _, client := range file.Clients {
		workspaces = append(workspaces, paths.Abs(current, client.Workspace))
	}
	folders := slices.Concat(workspaces, paths.Below(os.Getenv("VIRTUAL_ENV"), "."))
	for _, p := range file.Host.Plugins {
		if p.Grant.Confine == nil {
			continue
		}
		for _, path := range p.Grant.Confine.Write {
			for _, workspace := range workspaces {
				folders = append(folders, paths.Abs(workspace, path))
			}
		}
	}
	var untrusted paths.Untrusted
	for _, folder := range folders {
		untrusted = untrusted.WithProject(folder, os.Getenv("HOME"))
	}
	return untrusted.WithProjectsOn(os.Getenv("PATH"), os.Getenv("HOME")), nil
}

// untrustedUnder is untrustedFolders for a command that edits a configuration. Its errors are usage errors.
func untrustedUnder(file *install.File) (paths.Untrusted, error) {
	loaded, err := file.Config()
	if err != nil {
		return nil, usageError(err)
	}
	untrusted, err := untrustedFolders(loaded)
	return untrusted, usageError(err)
}

// untrustedByDefault is untrustedFolders for a command that has no --config. Its errors are usage errors.
func untrustedByDefault() (paths.Untrusted, error) {
	file, err := new(hostFlags).read()
	if err != nil {
		return nil, usageError(err)
	}
	untrusted, err := untrustedFolders(file.File)
	return untrusted, usageError(err)
}
