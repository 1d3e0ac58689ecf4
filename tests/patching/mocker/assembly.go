//go:build assembly

package main

import "syscall"

// Its arguments, even the number of the call, go by the stack.
func systemCall(number int, address *byte, size, rights int)

func protect(page []byte, rights int) {
	systemCall(syscall.SYS_MPROTECT, &page[0], len(page), rights)
}
