package view

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/tracker"
)

// kernelFolders are made anew for each isolation.
var kernelFolders = []string{"/proc", "/dev"}

// system returns the folders of the machine's that every shell may read, without links, and none inside another.
var system = sync.OnceValue(func() (all []string) {
	for _, path := range tracker.Unstable.SystemFolders() {
		if t := paths.Follow(path); t.Exists() && !paths.WithinAny(all, t.Target) {
			all = append(all, t.Target)
		}
	}
	return all
})

// secretsOfTheSystem are patterns for what lies among the system's files, and is no program, library or plain setting.
// Most matter only to root. Some systems keep the home folders in /usr.
const secretsOfTheSystem = `/etc/shadow* /etc/gshadow* /etc/security/opasswd /etc/sudoers /etc/sudoers.d /etc/environment /etc/krb5.keytab
	/etc/ssh/ssh_host_*_key /etc/ssl/private /etc/pki/tls/private /etc/letsencrypt /etc/credstore* /etc/cryptsetup-keys.d
	/etc/NetworkManager/system-connections /etc/netplan /etc/wpa_supplicant /etc/wireguard /etc/openvpn /etc/ipsec.secrets /etc/ppp
	/etc/apt/auth.conf* /etc/mysql/debian.cnf /etc/sssd /etc/kubernetes /etc/rancher /etc/docker /usr/home`

// systemSecrets returns those that the user could read.
var systemSecrets = sync.OnceValue(func() (all []string) {
	for pattern := range strings.FieldsSeq(secretsOfTheSystem) {
		found, _ := filepath.Glob(pattern) // The patterns are well formed.
		all = append(all, slices.DeleteFunc(found, func(path string) bool { return unix.Access(path, unix.R_OK) != nil })...)
	}
	return all
})

// systemTexts returns the files of the system's that isolated shells get in another form, by path.
func systemTexts(home string, stamps *Stamps) map[string]string {
	texts := map[string]string{}
	stamps.Watch("/etc")
	uid, gid := strconv.Itoa(os.Getuid()), strconv.Itoa(os.Getgid())
	// Java and ssh take the home folder from here. And the daemon that knows a network's users is out of reach.
	entry := []string{"user", "x", uid, gid, "", home, "/bin/sh"}
	if u, err := user.LookupId(uid); err == nil {
		entry[0] = u.Username
	}
	if text, changed := withEntry(ReadSettings("/etc/passwd"), entry, 5); changed {
		texts["/etc/passwd"] = text
	}
	entry = []string{"group", "x", gid, ""}
	if g, err := user.LookupGroupId(gid); err == nil {
		entry[0] = g.Name
	}
	if text, changed := withEntry(ReadSettings("/etc/group"), entry, 2); changed {
		texts["/etc/group"] = text
	}
	if uid != "0" {
		addSSHSettings(texts, "/etc/ssh/ssh_config", stamps)
	}
	return texts
}

// withEntry returns a list of users or groups that has a line for an entry's id, in which one field is the entry's.
func withEntry(list string, entry []string, field int) (text string, changed bool) {
	const id = 2
	if strings.ContainsAny(strings.Join(entry, ""), ":\n") {
		return list, false
	}
	lines := strings.Split(strings.TrimSuffix(list, "\n"), "\n")
	for i, line := range lines {
		if fields := strings.Split(line, ":"); len(fields) == len(entry) && fields[id] == entry[id] {
			changed = fields[field] != entry[field]
			fields[field] = entry[field]
			lines[i] = strings.Join(fields, ":")
			return strings.Join(lines, "\n") + "\n", changed
		}
	}
	return fmt.Sprintf("%s\n%s\n", strings.Join(lines, "\n"), strings.Join(entry, ":")), true
}

var sshInclude = lazy.Regexp(`(?im)^\s*Include[\s=]+([^#\r\n]*)`)

// addSSHSettings adds a file of ssh's settings and those that it includes. ssh
// accepts them only from root or the user, and in a user namespace root's files are nobody's.
func addSSHSettings(texts map[string]string, path string, stamps *Stamps) {
	path = paths.Resolve(path)
	if _, seen := texts[path]; seen || !paths.WithinAny(system(), path) || paths.IsFolder(path) || unix.Access(path, unix.R_OK) != nil {
		return
	}
	texts[path] = ReadSettings(path)
	stamps.Watch(path)
	for _, include := range sshInclude().FindAllStringSubmatch(texts[path], -1) {
		for pattern := range strings.FieldsSeq(strings.ReplaceAll(include[1], `"`, "")) {
			pattern = paths.Abs("/etc/ssh", pattern)
			stamps.Watch(filepath.Dir(pattern))
			found, _ := filepath.Glob(pattern) // ssh says what is wrong with it.
			for _, included := range found {
				addSSHSettings(texts, included, stamps)
			}
		}
	}
}
