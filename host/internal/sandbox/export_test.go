package sandbox

var KernelSupport, IsolationSupport = &kernelSupport, &isolationSupport
