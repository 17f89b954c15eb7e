//go:build !cgo || !linux

package process

// SpareAddressSpace does nothing in a program that has no glibc.
func SpareAddressSpace() {}
