package main

import "sync"

// A session's limit is set under its lock and read without it. The store runs for each of 50 new
// sessions a second, where nobody reads, and for the one that is busy only at a reload.

type liveSession struct {
	mutex  sync.Mutex
	served int
	limit  int
}

//go:noinline
func (s *liveSession) applyLimit(limit int) {
	s.mutex.Lock()
	s.limit = limit // race: write
	s.mutex.Unlock()
}

//go:noinline
func (s *liveSession) serveWithinLimit(turn int) {
	s.served += compute(turn, 2000) % (1 + s.limit) // race: read
}

var newSessions = make(chan *liveSession, 1)

func startReload(racy bool) {
	busy := &liveSession{}
	go repeat(2000, func(turn int) {
		if !racy {
			busy.mutex.Lock()
			defer busy.mutex.Unlock()
		}
		busy.serveWithinLimit(turn)
	})
	go repeat(1, busy.applyLimit)
	go repeat(50, func(turn int) {
		newSessions <- &liveSession{}
		(<-newSessions).applyLimit(turn)
	})
}
