// Package abi defines the types that the host and its plugins share: requests,
// replies, statuses and refusal codes. Their JSON Schemas are in package schema.
//
// The ABI only grows. Readers ignore reply fields and codes that they do not know.
package abi

import "fmt"

// The schemas and the kits' types are generated from this package, its doc comments
// included. Package generate explains the tags that it reads.
//go:generate go run ./internal/generate

const (
	// Version is the ABI that this package describes.
	Version = "1"
	// VersionKey is the Extism config key under which a plugin finds Version.
	VersionKey = "shellhost.abi"
	// WorkspaceKey is the config key of the absolute path of the caller's workspace. It has no value while tools are listed.
	WorkspaceKey = "shellhost.workspace"
	// TempKey is the config key of the TMPDIR of the plugin's shells. It has no value while tools are listed.
	TempKey = "shellhost.tmp"
)

// The host functions and the module that plugins import them from. Each takes
// the Extism memory offset of a JSON request and returns that of a JSON reply.
const (
	Namespace   = "extism:host/user"
	FuncStart   = "shell_start"
	FuncMessage = "shell_message"
	FuncList    = "shell_list"
)

// Fixed limits, in bytes.
const (
	MaxRequest       = 8 << 20   // one JSON request
	MaxWord          = 120 << 10 // a command line, an argument or a variable
	MinOutput        = 64        // the least maxOutput
	MaxOutput        = 1 << 20   // the greatest maxOutput
	DefaultMaxOutput = 16 << 10
)

// Status is where a shell stands. It changes once, when the shell exits.
type Status string

// The statuses of a shell.
const (
	//abi:request
	StatusAll        Status = "all"        // In a ListRequest, every shell. No shell has this status.
	StatusRunning    Status = "running"    // It has not exited.
	StatusCompleted  Status = "completed"  // It exited with code 0.
	StatusError      Status = "error"      // It failed, or could not be started or ended.
	StatusTerminated Status = "terminated" // It ended at a caller's request.
)

// Code says why a request was refused. Later hosts may add codes.
type Code string

// The refusal codes.
const (
	CodeInvalid         Code = "invalid"          // The request is malformed.
	CodeNotFound        Code = "not_found"        // There is no such shell, or this plugin cannot see it.
	CodeDenied          Code = "denied"           // The grant does not allow it.
	CodeLimit           Code = "limit"            // It is past one of the host's limits.
	CodeSpawnFailed     Code = "spawn_failed"     // The command could not be started.
	CodeTerminateFailed Code = "terminate_failed" // A process outlived SIGKILL.
	CodePluginFailed    Code = "plugin_failed"    // The plugin crashed or passed a limit. Only its caller sees this.
	CodeApprovalNeeded  Code = "approval_needed"  // The user must agree first, and could not be asked in this call.
)

// Refusal is the reply to a request that was not carried out. A command that
// ran and failed is no refusal.
type Refusal struct {
	// Message says what is wrong and what to do about it.
	Message string `json:"error" description:"Only in a refusal: what is wrong and what to do."`
	// Code says why, for programs.
	Code Code `json:"code" description:"Only in a refusal. More codes may be added."`
	// ShellID is set with CodeSpawnFailed and CodeTerminateFailed.
	ShellID string `json:"shellId,omitempty"`
	// ApprovalID is set with CodeApprovalNeeded. It names the question to shellhost approve.
	ApprovalID string `json:"approvalId,omitempty"`
}

// Refuse returns a Refusal with a formatted message.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.Message }
