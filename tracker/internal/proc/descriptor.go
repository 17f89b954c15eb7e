package proc

// A Descriptor is one of a process's, whose PID is the machine's. The type has no name, so that the host can spell it too.
type Descriptor = struct{ PID, FD int }
