package wasm

import (
	"context"
	"fmt"
	"time"

	"github.com/shellhost/shellhost/abi"
)

// Client is what a plugin can learn of the client whose pool it runs in.
type Client struct {
	// Workspace is an absolute path.
	Workspace string
	// TempDir returns the TMPDIR that the plugin's next shell would get. It is called only if the plugin asks.
	TempDir func(context.Context) (string, error)
}

// setting returns a value of the plugin's configuration, or "".
func (in *instance) setting(key []byte) string {
	switch string(key) {
	case abi.WorkspaceKey:
		return in.workspace()
	case abi.TempKey:
		return in.tempDir()
	}
	return in.module.source.Config[string(key)]
}

// workspace returns "" while tools are listed, as all clients share the list.
func (in *instance) workspace() string {
	in.call.wantedClient = true
	if in.call.pool == nil {
		return ""
	}
	return in.call.pool.client.Workspace
}

// tempDir stops the clock only the first time in a call, when the host may have a sandbox to set up.
func (in *instance) tempDir() string {
	c := in.call
	c.wantedClient = true
	if c.pool == nil {
		return ""
	}
	asked := time.Now()
	dir, err := c.pool.client.TempDir(c.ctx)
	if err != nil {
		in.abort(fmt.Errorf("read %s, but its shells can have no TMPDIR: %w", abi.TempKey, err))
	}
	if !c.hadTemp {
		c.excuse(asked)
	}
	c.hadTemp = true
	return dir
}
