package proc

// Sockets yields nothing: another process's descriptors cannot be seen.
func (p *Process) Sockets(func(uint64, Descriptor) bool) {}

// SocketsFrom yields nothing either.
func SocketsFrom(Descriptor, func(uint64, Descriptor) bool) {}

// OpenFiles returns none.
func (p *Process) OpenFiles() []string { return nil }
