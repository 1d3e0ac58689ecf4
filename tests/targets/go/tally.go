package main

import "sync/atomic"

// A counter that is written atomically, and read plainly.

type tally struct {
	requests int64
}

//go:noinline
func countRequest(t *tally) {
	atomic.AddInt64(&t.requests, 1) // race: write
}

//go:noinline
func requestsSoFar(t *tally) int64 {
	return t.requests // race: read
}

//go:noinline
func loadRequests(t *tally) int64 {
	return atomic.LoadInt64(&t.requests)
}

func startTally(racy bool) {
	counted, read := new(tally), loadRequests
	if racy {
		read = requestsSoFar
	}
	go repeat(200, func(int) { countRequest(counted) })
	go repeat(500, func(int) { use(int(read(counted))) })
}
