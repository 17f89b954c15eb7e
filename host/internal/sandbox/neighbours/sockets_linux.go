package neighbours

import (
	"os"
	"slices"
)

// sockets follows the Unix sockets that are served, in every network namespace but the sandbox's own.
// Nothing tells of a bind, so they are listed each time. The rest of the work is done once for each.
type sockets struct {
	isInside  func(pid int) bool
	newcomers newcomers
	lister    lister
	network   string            // the host's namespace
	networks  map[string]*group // the others
	found     map[uint32]*socket
}

// A socket is one that was listed.
type socket struct {
	inode, file uint32 // as in a listing
	user        int
	name        string
	neighbour   int  // a process in its network namespace
	listed      bool // in this call

	sought bool // whether the next two are known
	server int  // zero if none was found
	inside bool

	located bool
	id      fileID
	paths   []string
	pinned  *os.File // its file, once that is visible, by which it is followed if it moves
}

func (s *sockets) paths(visible func(path string) bool) (served []string) {
	s.list()
	search := search{isInside: s.isInside, atlas: atlas{}}
	for inode, found := range s.found {
		if !found.listed {
			found.pinned.Close()
			delete(s.found, inode)
			continue
		}
		found.listed = false
		if !found.located {
			search.locate(found)
		}
		if found.inside || !slices.ContainsFunc(found.paths, visible) {
			continue
		}
		search.identify(found)
		if found.inside {
			continue
		}
		search.follow(found)
		for _, path := range found.paths {
			if visible(path) {
				served = append(served, path)
			}
		}
	}
	return served
}

func (s *sockets) list() {
	self := os.Getpid()
	if s.network == "" {
		s.network = namespaceOf(self, "net")
	}
	s.newcomers.each(s.look)
	if err := s.lister.own(func(l listing) { s.note(l, self) }); err != nil {
		s.lister.of(self, func(l listing) { s.note(l, self) })
	}
	for network, users := range s.networks {
		pid := users.member()
		if pid == 0 {
			delete(s.networks, network)
			continue
		}
		s.lister.of(pid, func(l listing) { s.note(l, pid) })
	}
}

// look notes the network namespace of a process.
func (s *sockets) look(pid int) {
	network := namespaceOf(pid, "net")
	if network == "" || network == s.network || s.isInside(pid) {
		return
	}
	if s.networks[network] == nil {
		s.networks[network] = &group{belongs: func(pid int) bool { return namespaceOf(pid, "net") == network }}
	}
	s.networks[network].add(pid)
}

func (s *sockets) note(l listing, neighbour int) {
	found := s.found[l.inode]
	if found == nil {
		found = &socket{inode: l.inode, file: l.file, user: l.user, name: string(l.name), neighbour: neighbour}
		s.found[l.inode] = found
	}
	found.listed = true
}

func (s *sockets) close() {
	s.newcomers.close()
	s.lister.close()
	for _, found := range s.found {
		found.pinned.Close()
	}
}
