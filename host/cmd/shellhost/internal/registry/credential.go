package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// dockerCredential reads Docker's file only once a registry asks, so that a damaged one is in nobody else's way.
func dockerCredential(untrusted paths.Untrusted) auth.CredentialFunc {
	return func(ctx context.Context, host string) (auth.Credential, error) {
		credential, err := findCredential(ctx, credentials.ServerAddressFromHostname(host), untrusted)
		if err != nil {
			return credential, fmt.Errorf("cannot read Docker's credentials: %w", err)
		}
		return credential, nil
	}
}

// findCredential leaves only the plain file to oras, which would run a helper from any folder of PATH.
func findCredential(ctx context.Context, server string, untrusted paths.Untrusted) (auth.Credential, error) {
	docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, err
	}
	helper, err := helperFor(docker.ConfigPath(), server)
	if err != nil {
		return auth.EmptyCredential, err
	}
	if helper != "" {
		return askHelper(ctx, "docker-credential-"+helper, server, untrusted)
	}
	plain, err := credentials.NewFileStore(docker.ConfigPath())
	if err != nil {
		return auth.EmptyCredential, err
	}
	return plain.Get(ctx, server)
}

// helperFor returns the credential helper that Docker's file names for a server, or "".
func helperFor(file, server string) (string, error) {
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return "", nil
	}
	var settings struct {
		CredHelpers map[string]string
		CredsStore  string
	}
	if err := json.Unmarshal(data, &settings); err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	helper := cmp.Or(settings.CredHelpers[server], settings.CredsStore)
	if strings.Contains(helper, "/") {
		return "", fmt.Errorf("%s gives a path, %q, as a credential helper; write only what follows docker-credential- in its name", file, helper)
	}
	return helper, nil
}

// askHelper runs a credential helper's get command.
func askHelper(ctx context.Context, name, server string, untrusted paths.Untrusted) (auth.Credential, error) {
	cmd, err := helperCommand(ctx, name, untrusted)
	if err != nil {
		return auth.EmptyCredential, err
	}
	cmd.Stdin = strings.NewReader(server)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		said := string(bytes.TrimSpace(out))
		if said == "credentials not found in native keychain" {
			return auth.EmptyCredential, nil
		}
		return auth.EmptyCredential, fmt.Errorf("%s failed: %s", cmd.Path, cmp.Or(said, err.Error()))
	}
	var login struct{ Username, Secret string }
	if err := json.Unmarshal(out, &login); err != nil {
		return auth.EmptyCredential, fmt.Errorf("%s printed no login: %w", cmd.Path, err)
	}
	if login.Username == "<token>" {
		return auth.Credential{RefreshToken: login.Secret}, nil
	}
	return auth.Credential{Username: login.Username, Password: login.Secret}, nil
}

// searchVariables list the folders in which a helper finds its own programs, libraries and modules.
var searchVariables = []string{"PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH"}

// helperCommand keeps the untrusted folders, and the working directory, from a helper and from all that it loads.
func helperCommand(ctx context.Context, name string, untrusted paths.Untrusted) (*exec.Cmd, error) {
	search := os.Getenv("PATH")
	program, found := untrusted.LookPath(name, search)
	if !found {
		if unsafe, exists := paths.Untrusted(nil).LookPath(name, search); exists {
			return nil, fmt.Errorf("%s was not run, since a sandboxed shell could have written it; install it in a folder of PATH that is outside your projects", unsafe)
		}
		return nil, fmt.Errorf("%s is in no absolute folder of PATH; install it, or take it out of Docker's config.json", name)
	}
	cmd := exec.CommandContext(ctx, program, "get")
	cmd.Dir = "/"
	cmd.Env = cmd.Environ()
	for _, variable := range searchVariables {
		if folders := os.Getenv(variable); folders != "" {
			cmd.Env = append(cmd.Env, variable+"="+untrusted.SearchPath(folders))
		}
	}
	return cmd, nil
}
