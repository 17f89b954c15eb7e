package main

import (
	"os"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/tracker"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestUpdateKeepsEditsAndAsksBeforeItWidens(t *testing.T) {
	r := newInstaller(t, "")
	r.output("add", r.pack("p", "version: 1, allow: [echo *, id], deny: [echo no], config: {port: 1}"), "--yes")
	r.changesNothing(0, "p is already up to date", "update")
	r.configure(strings.NewReplacer("id]", "id, date] # mine", "port: 1", "port: 9").Replace(r.textOf(r.configFile())))

	r.pack("p", "version: 2, allow: [echo *], deny: [echo no], config: {port: 2}")
	r.changesNothing(exitUsage, "--yes", "update")
	r.contains("what update said", r.output("update", "p", "--yes"), "p 2 (was 1)", "does not widen", "run: id", "both changed config.port")
	p := r.configured().Host.Plugins[1]
	check.Equal(t, "the grant", p.Grant, host.Grant{Allow: []string{"echo *", "date"}, Deny: []string{"echo no"}})
	check.Equal(t, "the settings", p.Config, map[string]string{"port": "9"})
	check.Equal(t, "the modules", r.storedModules(), []string{p.Path})

	r.pack("p", "version: 3, allow: [echo *], config: {port: 2}")
	r.contains("the request", r.changesNothing(exitUsage, "even with --yes", "update", "--yes"), "! it is denied: echo no")
	update := func() *console { return r.onTerminal(r.program("shellhost", "update", "--yes")) }
	update().finish(confirm, "n\r", exitFailure)
	update().finish(confirm, "y\r", 0)
	r.output("check", "p", "echo no")
	r.contains("the file", r.textOf(r.configFile()), "date] # mine", "version: 3")
}

func TestUpdateIsAllOrNothing(t *testing.T) {
	r := newInstaller(t, "")
	r.output("add", r.pack("a", "version: 1"), "--yes")
	r.output("add", r.pack("b", "version: 1"), "--yes")
	r.pack("b", "version: 2")
	check.Must(t, os.Remove(r.dir+"/a.wasm"))
	r.changesNothing(exitFailure, "run shellhost update b", "update", "--yes")
	r.changesNothing(exitUsage, "no source", "update", "shell")
	r.changesNothing(exitUsage, "has [shell, a, b]", "update", "c")
	r.pack("a", "version: 2")
	r.dir = t.TempDir() // A source does not depend on the folder.
	r.contains("what update said", r.output("update", "--yes"), "Updated a, b")
}

func TestUpdateTrustsNoModuleButThePinnedOne(t *testing.T) {
	r := newInstaller(t, "")
	r.output("add", r.pack("p", "allow: [echo *]"), "--yes")
	before, installed := r.textOf(r.configFile()), r.storedModules()[0]
	check.Must(t, os.Remove(installed))
	r.changesNothing(0, "p will not load", "plugins")
	r.contains("what update said", r.output("update", "--yes"), "put back")
	check.Equal(t, "the file", r.textOf(r.configFile()), before)

	// Were this taken for the old request, the operator's deny would look like one that the author has dropped.
	r.put(installed, r.textOf(r.dir+"/"+r.pack("p", "allow: [echo *], deny: [echo no]")))
	r.configure(before + "    deny: [echo no]\n")
	r.pack("p", "allow: [echo *, id]")
	r.contains("what update said", r.output("update", "--yes"), "Its grant stays as you have it")
	check.Equal(t, "the grant", r.configured().Host.Plugins[1].Grant, host.Grant{Allow: []string{"echo *"}, Deny: []string{"echo no"}})
}

func TestRemoveDeletesOnlyItsOwnCopy(t *testing.T) {
	r := newInstaller(t, "plugins:\nclients:\n  one: {tokenEnv: A}\n")
	r.output("add", r.pack("p", ""), "--yes")
	r.output("add", "p.wasm", "--yes", "--config", "other.yaml")
	own := r.configured().Host.Plugins[0].Path
	r.configure(strings.Replace(r.textOf(r.configFile()), "plugins:\n", "plugins:\n  twin: {path: "+own+"}\n  mine: {path: "+r.dir+"/m.wasm}\n  broken: {alow: []}\n", 1) +
		"  two: {tokenEnv: B, plugins: p}\n")
	r.changesNothing(exitUsage, "alow", "remove", "p")
	r.output("remove", "broken")
	r.output("remove", "p")
	check.Equal(t, "the modules while one is shared", len(r.storedModules()), 2)
	check.Equal(t, "a client's plugins", r.configured().Clients[1].Plugins, []string{})
	r.output("remove", "twin")
	r.contains("what remove said", r.output("remove", "mine"), "No plugin is left")
	check.Equal(t, "the plugins", r.pluginNames(), nil)
	check.Equal(t, "the operator's own module stays", r.made("m.wasm"), true)
	check.Equal(t, "the modules", len(r.storedModules()), 1)
	r.output("tools", "--config", "other.yaml")
	r.changesNothing(exitUsage, "no plugin is called", "remove", "p")
	r.changesNothing(exitUsage, "no configuration", "remove", "shell", "--config", "typo.yaml")
}

func TestRemoveForgetsKeptAnswers(t *testing.T) {
	r := newInstaller(t, askTouch)
	r.output("add", r.pack("p", "ask: [echo *]"), "--yes")
	s := r.serveListening()
	for _, refusal := range []abi.Refusal{s.question("touch one"), s.refusal(abi.CodeApprovalNeeded, "p-shellStart", fields{"command": "echo"})} {
		r.approve(refusal.ApprovalID, "--always").finish(confirm, "y\r", 0)
	}
	r.contains("what remove said", r.output("remove", "p"), "Forgot")
	kept := r.approvals()
	check.Equal(t, "the kept answers", len(kept) == 1 && kept[0].Command == "touch one", true)
	check.Equal(t, "the tools", s.tools(), []string{"shellStart", "shellMessage", "listShells"})
}

func TestUpdateTakesTheMachinesNetworkFromDevserver(t *testing.T) {
	if err := tracker.Unstable.IsolationSupport(); err != nil {
		check.Lack(t, err)
	}
	r := newInstaller(t, "")
	// Version 0.2.0, as add installed it, with an edit of the user's beside the network.
	r.output("add", r.pack("devserver", "version: 0.2.0, allow: [npm run dev], stdin: true, config: {command: npm run dev}, confine: {network: inet, write: [.]}"), "--yes")
	r.configure(strings.NewReplacer(r.dir+"/devserver.wasm", "devserver", "write: [.]", "write: [dist]").Replace(r.textOf(r.configFile())))
	warning := func() string {
		_, stderr, _ := r.run("tools", "--sandbox")
		return stderr
	}
	r.contains("the log", warning(), "plugin devserver has network: inet", "shellhost update devserver")

	r.contains("what update said", r.output("update", "devserver", "--yes"), "no longer asks", "whole network")
	check.Equal(t, "the confinement", r.configured().Host.Plugins[1].Grant.Confine, &host.Confine{Write: []string{"dist"}, Loopback: true})
	check.Equal(t, "the log", warning(), "")
}
