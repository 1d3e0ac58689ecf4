package main

import "bytes"

// A log that two goroutines share, in a program whose other buffers are private and far busier.

//go:noinline
func logLine(log *bytes.Buffer) {
	log.WriteString("a request has ended\n") // race: write
}

//go:noinline
func logSize(log *bytes.Buffer) int {
	return log.Len() // race: read
}

func startBuffer(racy bool) {
	guard, log := newGuard(racy), new(bytes.Buffer)
	go repeat(100, func(turn int) {
		guard.lock()
		defer guard.unlock()
		if turn%1000 == 0 {
			log.Reset()
		}
		logLine(log)
	})
	go repeat(500, func(int) {
		guard.lock()
		defer guard.unlock()
		use(logSize(log))
	})
}
