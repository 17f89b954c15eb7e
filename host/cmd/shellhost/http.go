package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/config"
	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/mcpserver"
)

// shortToken is the length below which a token draws a warning.
const shortToken = 16

// httpFlags are serve's flags for HTTP.
type httpFlags struct {
	addr, cert, key string
	insecure        bool
	hosts           []string
}

func (f *httpFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.addr, "http", "", "serve streamable HTTP at /mcp on this `address`, such as 127.0.0.1:8080")
	flags.StringVar(&f.cert, "tls-cert", "", "serve TLS with the certificate chain in this PEM `file`")
	flags.StringVar(&f.key, "tls-key", "", "the PEM `file` with that certificate's private key")
	flags.BoolVar(&f.insecure, "insecure", false, "allow plain HTTP beyond loopback, where tokens cross the network in the clear")
	flags.StringSliceVar(&f.hosts, "allow-host", nil, "answer to this `name` in the Host header, besides those of loopback (repeatable)")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

func (f *httpFlags) check(cmd *cobra.Command) error {
	if f.addr != "" {
		return nil
	}
	for _, name := range []string{"http", "tls-cert", "insecure", "allow-host"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s needs an address to serve, as in --http 127.0.0.1:8080", name)
		}
	}
	return nil
}

// listen opens the address, and returns the URL at which it serves MCP.
func (f *httpFlags) listen() (net.Listener, string, error) {
	addr, err := net.ResolveTCPAddr("tcp", f.addr)
	if err != nil {
		return nil, "", usageError(fmt.Errorf("--http takes an address such as 127.0.0.1:8080: %w", err))
	}
	var secure *tls.Config
	if f.cert != "" {
		pair, err := f.keyPair()
		if err != nil {
			return nil, "", usageError(fmt.Errorf("loading --tls-cert %s and --tls-key %s: %w", f.cert, f.key, err))
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}
	} else if !addr.IP.IsLoopback() && !f.insecure {
		return nil, "", usageError(fmt.Errorf(
			"%s reaches beyond loopback, where tokens would travel in the clear; give --tls-cert and --tls-key, or --insecure, or listen on 127.0.0.1", f.addr))
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, "", err
	}
	if secure != nil {
		return tls.NewListener(listener, secure), fmt.Sprintf("https://%s/mcp", listener.Addr()), nil
	}
	return listener, fmt.Sprintf("http://%s/mcp", listener.Addr()), nil
}

func (f *httpFlags) keyPair() (tls.Certificate, error) {
	const maxSize = 1 << 20
	cert, err := bounded.ReadFile(f.cert, "a certificate chain", maxSize)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := bounded.ReadFile(f.key, "a private key", maxSize)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

func serveHTTP(ctx context.Context, file *configuration, flags *httpFlags, opts mcpserver.Options) error {
	byToken, err := readTokens(file.File)
	if err != nil {
		return usageError(err)
	}
	listener, url, err := flags.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	for _, c := range file.Clients {
		file.Host.OtherWorkspaces = append(file.Host.OtherWorkspaces, cmp.Or(c.Workspace, file.Host.Workspace, "."))
	}
	return withHost(ctx, file, func(ctx context.Context, newClient newClient) error {
		clients := map[string]*host.Client{}
		for token, c := range byToken {
			if clients[token], err = newClient(c.Name, host.ClientOptions{Plugins: c.Plugins, Workspace: c.Workspace}); err != nil {
				return err
			}
		}
		opts.Logger.Info("serving MCP", "url", url, "clients", len(clients))
		return mcpserver.ServeHTTP(ctx, listener, clients, mcpserver.HTTPOptions{Options: opts, Hosts: flags.hosts, MetricsToken: token(metricsTokenEnv)})
	})
}

// token reads one from the environment. A secret kept in a file often ends in
// a newline, which no header could carry.
func token(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

// readTokens returns the clients to serve, by their tokens.
func readTokens(file *config.File) (map[string]config.Client, error) {
	clients, logger := file.Clients, file.Host.Logger
	switch lone := token(config.TokenEnv) != ""; {
	case len(clients) == 0 && !lone:
		return nil, errors.New("--http needs a token: set " + config.TokenEnv + ` to a long random string, or list "clients" in the configuration`)
	case len(clients) == 0:
		clients = []config.Client{{Name: "default", TokenEnv: config.TokenEnv}}
	}
	byToken := map[string]config.Client{}
	for _, c := range clients {
		secret := token(c.TokenEnv)
		other, taken := byToken[secret]
		switch {
		case secret == "":
			return nil, fmt.Errorf("client %q has no token: set %s to a long random string", c.Name, c.TokenEnv)
		case taken:
			return nil, fmt.Errorf("clients %q and %q have the same token; give %s and %s different values", other.Name, c.Name, other.TokenEnv, c.TokenEnv)
		case secret == token(metricsTokenEnv):
			return nil, fmt.Errorf("client %q has the metrics token; give %s and %s different values", c.Name, c.TokenEnv, metricsTokenEnv)
		case len(secret) < shortToken:
			logger.Warn("a token is short enough to guess", "client", c.Name, "variable", c.TokenEnv)
		}
		byToken[secret] = c
	}
	if _, used := byToken[token(config.TokenEnv)]; !used && token(config.TokenEnv) != "" {
		logger.Warn(config.TokenEnv + " opens nothing, because the configuration lists clients")
	}
	return byToken, nil
}
