// Correct: an atomic store beside a string, and on its line, is no part of that assignment.
package main

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

type record struct {
	name    string
	version int64
}

//go:noinline
func publish(to *record, name string) { to.name = name; atomic.StoreInt64(&to.version, 1) }

var current = new(record)

func main() {
	go func() {
		for atomic.LoadInt64(&current.version) >= 0 {
			runtime.Gosched()
		}
	}()
	fmt.Println("ready")
	for turn := 0; turn < 100000; turn++ {
		publish(current, "name")
		time.Sleep(5 * time.Millisecond)
	}
}
