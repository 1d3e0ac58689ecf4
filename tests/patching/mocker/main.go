// Mocks a function and restores it, over and over, as Go's mocking libraries do.
package main

import (
	"fmt"
	"log"
	"os"
	"os/signal"
	"reflect"
	"syscall"
	"time"
	"unsafe"
)

const runnable = syscall.PROT_READ | syscall.PROT_EXEC

var value int

//go:noinline
func set(number int) { value = number }

func bytesAt(address uintptr, size int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

func writeCode(address uintptr, bytes []byte) {
	page := bytesAt(address&^4095, 4096)
	protect(page, runnable|syscall.PROT_WRITE)
	copy(bytesAt(address, len(bytes)), bytes)
	protect(page, runnable)
}

func mockAndRestore(number int) {
	const ret, breakpoint = 0xc3, 0xcc
	address := reflect.ValueOf(set).Pointer()
	saved := append([]byte(nil), bytesAt(address, 1)...)
	if saved[0] == breakpoint {
		log.Fatal("the copy has a breakpoint in it")
	}
	writeCode(address, []byte{ret})
	set(-1)
	writeCode(address, saved)
	if value == -1 {
		log.Fatal("the mock did not run")
	}
	set(number)
}

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	fmt.Println("ready")
	for round := 0; len(stop) == 0 && round < 100000; round++ {
		mockAndRestore(round)
		time.Sleep(10 * time.Millisecond)
	}
}
