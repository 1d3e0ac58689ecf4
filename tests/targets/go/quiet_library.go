package main

import (
	"hash"
	"hash/fnv"
	"math/rand"
	"sync"
	"sync/atomic"
)

// Correct uses of the library, in which another goroutine comes during the call.

func startQuietLibrary(bool) {
	startCloseAgainstReceivers()
	startCloseByReceiver()
	startSecondClose()
	startReusedWaitGroup()
	startAddsDuringWait()
	startLockedBehindInterfaces()
	startFailingExchanges()
}

func startCloseAgainstReceivers() {
	go repeat(1000, func(turn int) {
		done, never := make(chan int, 1), make(chan int)
		go func() { <-done }()
		go func() {
			select {
			case <-done:
			case never <- 1:
			}
		}()
		go func() {
			for {
				select {
				case <-done:
					return
				default:
					use(len(done) + cap(done))
				}
			}
		}()
		close(done)
	})
}

// The sender may still be inside its send.
func startCloseByReceiver() {
	go repeat(1000, func(turn int) {
		reply := make(chan int, turn%2)
		go func() { reply <- turn }()
		require(<-reply == turn, "a reply was lost")
		close(reply)
	})
}

// It panics, in good order.
func startSecondClose() {
	closeIfOpen := func(done chan int) {
		defer func() { _ = recover() }()
		close(done)
	}
	go repeat(500, func(int) {
		done := make(chan int)
		go closeIfOpen(done)
		closeIfOpen(done)
	})
}

// Two first Adds may overlap, and so may an Add of nothing and a Wait.
func startReusedWaitGroup() {
	var tasks sync.WaitGroup
	go repeat(1000, func(int) {
		added := make(chan bool)
		for i := 0; i < 2; i++ {
			go func() {
				tasks.Add(1)
				added <- true
				tasks.Done()
			}()
		}
		<-added
		<-added
		tasks.Wait()
	})
	var idle sync.WaitGroup
	busily(2, func(int, int) {
		idle.Add(0)
		idle.Wait()
	})
}

// A task may add others while it is counted itself.
func startAddsDuringWait() {
	go repeat(1000, func(int) {
		tasks := new(sync.WaitGroup)
		tasks.Add(1)
		go func() {
			defer tasks.Done()
			tasks.Add(1)
			go tasks.Done()
		}()
		tasks.Wait()
	})
}

type lockedSource struct {
	sync.Mutex
	rand.Source
}

func (s *lockedSource) Int63() int64 {
	s.Lock()
	defer s.Unlock()
	return s.Source.Int63()
}

type lockedHash struct {
	sync.Mutex
	hash.Hash
}

func (h *lockedHash) Write(entry []byte) (int, error) {
	h.Lock()
	defer h.Unlock()
	return h.Hash.Write(entry)
}

var sharedHash hash.Hash = &lockedHash{Hash: fnv.New64()}

func startLockedBehindInterfaces() {
	random, entry := rand.New(&lockedSource{Source: rand.NewSource(1)}), []byte("entry")
	for i := 0; i < 2; i++ {
		go repeat(5000, func(int) {
			use(random.Intn(16) + int(random.Int63()) + rand.Intn(16))
			sharedHash.Write(entry)
		})
	}
}

// One that fails only reads.
func startFailingExchanges() {
	counted := new(tallies)
	go repeat(5000, func(int) { atomic.CompareAndSwapInt64(&counted.requests, -1, 0) })
	go repeat(5000, func(int) { use(int(requestsSoFar(counted))) })
}
