//go:build !assembly

package main

import (
	"log"
	"syscall"
)

func protect(page []byte, rights int) {
	if err := syscall.Mprotect(page, rights); err != nil {
		log.Fatal(err)
	}
}
