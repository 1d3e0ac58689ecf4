package main

import "sync/atomic"

// A counter that is written atomically, and read plainly.

type tally struct {
	requests int64
}

type tallies struct {
	since int64
	tally
}

//go:noinline
func countRequest(t *tallies) {
	atomic.AddInt64(&t.requests, 1) // race: write
}

//go:noinline
func requestsSoFar(t *tallies) int64 {
	return t.requests // race: read
}

func (t *tally) get() int64 {
	return atomic.LoadInt64(&t.requests)
}

// Go 1.19 puts the load under this line, as it checks for nil too.
//
//go:noinline
func loadRequests(t *tallies) int64 {
	return t.tally.get()
}

func startTally(racy bool) {
	counted, read := new(tallies), loadRequests
	if racy {
		read = requestsSoFar
	}
	go repeat(200, func(int) { countRequest(counted) })
	go repeat(500, func(int) { use(int(read(counted))) })
}
