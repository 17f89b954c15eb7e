package host

import (
	"log/slog"
	"time"

	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/wasm"
	"github.com/shellhost/shellhost/tracker"
)

// Config describes a Host. The zero value loads no plugins.
type Config struct {
	// Plugins are the plugins to load. See Builtin for the shell tools.
	Plugins []Plugin
	// Grants are grants that belong to no plugin, by name, for Client.Run. ClientOptions can narrow them as it does a plugin's.
	Grants map[string]Grant
	// Workspace is where shells run. Empty means the current directory.
	Workspace string
	// OtherWorkspaces lists those that clients will have in its place. As with the host's
	// own, nothing that runs outside a sandbox is found in one, such as by the login shell.
	OtherWorkspaces []string
	// Shell runs command lines. Empty means bash, or sh where there is no bash.
	Shell string
	// Limits bound each client. Zero fields take their defaults.
	Limits Limits

	// Environ is the environment from which grants pick what shells inherit.
	// Nil means this process's.
	Environ []string
	// Login replaces Environ, once, by that of the user's interactive login shell. Starts wait for it.
	// After 5 seconds, or if it fails, the host logs a warning and keeps Environ.
	Login bool
	// Secrets names variables that no shell inherits, whatever its grant says.
	Secrets []string
	// Protected lists more files, such as the configuration's own, that no
	// confined shell should be able to write. Isolated ones cannot; the host warns if others can.
	Protected []string

	// Ask answers the questions of every client. Nil asks nobody: see ErrCannotAsk for who is next.
	Ask AskFunc
	// HowToApprove returns a sentence that tells the user how to answer a question which was left open
	// for Host.Answer. Refusals carry it, for the model to pass on. Nil names the command shellhost approve.
	HowToApprove func(id string) string
	// Approvals is where the answer always is kept. Empty means the user's own file.
	Approvals Approvals

	// Logger gets a line for each call and each result. Nil discards them.
	Logger *slog.Logger
	// AuditFile gets a JSON line for each start, refusal, question, answer, input,
	// signal and exit. If it cannot be written, nothing starts. Empty means no audit.
	AuditFile string
	// CacheDir has compiled plugins and the build caches of confined shells.
	// Empty means a folder in the user's cache directory.
	CacheDir string
	// CodeCache shares compiled plugins between the hosts of one program. Nil shares none.
	CodeCache *CodeCache
	// LoadInBackground has New return before the plugins are compiled, which takes
	// seconds for a large one that is not in the cache. Listing and calling tools
	// then wait for that, and Host.Ready reports a plugin that fails to load.
	LoadInBackground bool

	// Spawn, Clock and NoSupervisor are passed to each client's tracker; see tracker.Options.
	// Under a closed grant Spawn gets the whole approved line, even if this machine lacks one of its programs.
	Spawn        tracker.SpawnFunc
	Clock        tracker.Clock
	NoSupervisor bool
}

// CodeCache keeps compiled plugins in memory, for a program that makes many
// hosts, such as a test harness. It keeps each module that was loaded with it until
// Clear is called. The zero value is ready for use, and it is safe for concurrent use.
type CodeCache wasm.CodeCache

// Clear empties the cache. Hosts that are open keep the code that they use.
func (c *CodeCache) Clear() { (*wasm.CodeCache)(c).Clear() }

// Limits bound what one client may have.
type Limits struct {
	// RunningShells bounds the live shells of each plugin. Zero means 256.
	RunningShells int
	// FinishedShells is how many finished shells each plugin remembers. Zero means 200.
	FinishedShells int
	// OutputPerStream is how many bytes of a stream are retained. Zero means 64 MiB.
	OutputPerStream int64
	// OutputTotal is how many bytes of all streams are retained. Zero means 1 GiB.
	OutputTotal int64
	// MaxWait bounds how long one tool call waits on shells. Zero means 55 seconds.
	MaxWait time.Duration
}

// BuiltinName is the name of the built-in plugin, whose tools have no prefix.
const BuiltinName = "shell"

// Plugin is a Wasm module and what it may do.
type Plugin struct {
	// Name prefixes its tools, as in git-status.
	Name string
	// Path is the module's file, and Wasm its bytes. Exactly one is set,
	// except for the built-in plugin, which has neither.
	Path string
	Wasm []byte
	// SHA256 pins the module to this hexadecimal digest. Empty accepts any.
	SHA256 string
	// Grant is what it may do with shells. The zero value allows nothing.
	Grant Grant
	// Config is its Extism configuration.
	Config map[string]string
	// Memory bounds each instance, in bytes. Zero means 256 MiB.
	Memory int64
	// ComputeTime bounds each call, not counting time in host functions. Zero means 30 seconds.
	ComputeTime time.Duration
	// MaxWait overrides Limits.MaxWait, unless it is zero.
	MaxWait time.Duration
	// EachShell terminates any of its shells that uses too much. Zero is no limit.
	EachShell tracker.Limits
}

// Builtin returns the plugin that offers shellStart, shellMessage and
// listShells, with its default grant: any command, and sight of all shells.
func Builtin() Plugin {
	return Plugin{Name: BuiltinName, Grant: Grant{Allow: []string{"*"}, AllShells: true}}
}

// Grant is what a plugin may do: which commands it may run, which need the user's answer, which variables
// they get, and how they are confined. Its fields are the keys of an entry in the configuration file.
// It is open if Allow is just "*", and closed otherwise. The zero value allows nothing.
type Grant = grant.Grant

// Confine is what a plugin's confined shells may write, read and reach. Its fields are the keys
// under confine in the configuration file. The zero value gives them no network.
type Confine = grant.Confine
