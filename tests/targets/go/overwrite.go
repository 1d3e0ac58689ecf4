package main

import "sync"

// TiDB 32541: a global counter is incremented under a mutex, 50 times a second, and overwritten
// without it, once a second.

var (
	sequenceMutex sync.Mutex
	sequence      int
)

//go:noinline
func nextSequence() int {
	sequenceMutex.Lock()
	defer sequenceMutex.Unlock()
	sequence++      // race: increment
	return sequence // race: read
}

//go:noinline
func rebaseSequence(base int) {
	sequence = base // race: write
}

func startOverwrite(racy bool) {
	go repeat(50, func(int) { use(nextSequence()) })
	go repeat(1, func(turn int) {
		if !racy {
			sequenceMutex.Lock()
			defer sequenceMutex.Unlock()
		}
		rebaseSequence(turn * 1000)
	})
}
