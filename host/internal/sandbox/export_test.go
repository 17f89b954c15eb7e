package sandbox

var KernelSupport, NewIsolation = &kernelSupport, &newIsolation
