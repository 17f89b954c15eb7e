package sandbox

var (
	KernelSupport = &kernelSupport
	Lock, Sweep   = lock, sweep
)
