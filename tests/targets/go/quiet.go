package main

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Correct code of every kind at once, which checks its own results and must draw no report.
// This file has the ways to synchronise; quiet_runtime.go has what only looks like a race.

func startQuiet(bool) {
	for _, start := range []func(){
		startMutex, startRWMutex, startSpinLock, startCond, startChannels, startWaitGroupAndOnce,
		startCorrectPool, startAtomics, startPublication, startLockFreeQueue, startReferenceCounts,
		startNeighbours, startNilChecks, startShortStrings, startChannelLength, startGrowingStacks,
		startCollector, startNilStores,
	} {
		start()
	}
}

// busily runs step on several goroutines, in bursts that leave room for all the other kinds.
func busily(goroutines int, step func(who, turn int)) {
	const burst = 50
	for who := 0; who < goroutines; who++ {
		who := who
		go repeat(400, func(round int) {
			for i := 0; i < burst; i++ {
				step(who, round*burst+i)
			}
		})
	}
}

// A ledger balances unless two goroutines are inside it at once.
type ledger struct {
	credit, debit int
	last          *int
}

//go:noinline
func (l *ledger) post(amount int) {
	l.audit()
	l.credit += amount
	l.last = &amount
	l.debit -= amount
}

//go:noinline
func (l *ledger) audit() {
	require(l.credit+l.debit == 0, "a ledger does not balance")
}

func startMutex() {
	var mutex sync.Mutex
	var l ledger
	totals := map[int]int{}
	var history []int
	busily(3, func(_, turn int) {
		mutex.Lock()
		defer mutex.Unlock()
		l.post(turn)
		totals[turn%64]++
		delete(totals, (turn+32)%64)
		if history = append(history, turn); len(history) > 100 {
			history = nil
		}
	})
}

func startRWMutex() {
	var mutex sync.RWMutex
	var l ledger
	busily(3, func(_, turn int) {
		if turn%8 == 0 {
			mutex.Lock()
			l.post(turn)
			mutex.Unlock()
			return
		}
		mutex.RLock()
		snapshot := l
		mutex.RUnlock()
		snapshot.audit()
	})
}

func startSpinLock() {
	var taken atomic.Bool
	var l ledger
	busily(2, func(_, turn int) {
		for taken.Load() || !taken.CompareAndSwap(false, true) {
			runtime.Gosched()
		}
		l.post(turn)
		taken.Store(false)
	})
}

func startCond() {
	changed := sync.NewCond(new(sync.Mutex))
	var l ledger
	next := 0
	busily(2, func(who, turn int) {
		changed.L.Lock()
		for next != who {
			changed.Wait()
		}
		l.post(turn)
		next = 1 - who
		changed.L.Unlock()
		changed.Broadcast()
	})
}

// One ledger passes from hand to hand, through a buffer and by a direct send.
func startChannels() {
	buffered, direct := make(chan *ledger, 1), make(chan *ledger)
	buffered <- new(ledger)
	busily(2, func(_, turn int) {
		l := <-buffered
		l.post(turn)
		select {
		case direct <- l:
		default:
			buffered <- l
		}
	})
	go func() {
		for {
			select {
			case l := <-direct:
				l.post(1)
				buffered <- l
			case <-time.After(time.Millisecond):
			}
		}
	}()
}

func startWaitGroupAndOnce() {
	go repeat(1000, func(turn int) {
		var done sync.WaitGroup
		var once sync.Once
		var base int
		var results [3]int
		for i := range results {
			done.Add(1)
			go func(i int) {
				defer done.Done()
				once.Do(func() { base = turn })
				results[i] = base + i
			}(i)
		}
		done.Wait()
		require(results[0]+results[1]+results[2] == 3*turn+3, "a worker's result is missing")
	})
}

func startCorrectPool() {
	pool := sync.Pool{New: func() any { return new(ledger) }}
	busily(3, func(_, turn int) {
		l := pool.Get().(*ledger)
		l.post(turn)
		pool.Put(l)
	})
}

func startAtomics() {
	var narrow uint32
	var wide int64
	var word uintptr
	var flag atomic.Bool
	var table sync.Map
	busily(3, func(who, turn int) {
		atomic.StoreUint32(&narrow, atomic.LoadUint32(&narrow)+1)
		atomic.AddInt64(&wide, 1)
		atomic.CompareAndSwapInt64(&wide, atomic.LoadInt64(&wide), int64(turn))
		atomic.SwapUintptr(&word, uintptr(turn))
		flag.Store(!flag.Load())
		table.Store(turn%16, who)
		table.LoadAndDelete((turn + 8) % 16)
	})
}

// Plain stores build an object, and an atomic store publishes it.
func startPublication() {
	var pointer atomic.Pointer[ledger]
	var value atomic.Value
	pointer.Store(new(ledger))
	value.Store(new(ledger))
	busily(3, func(who, turn int) {
		if who == 0 {
			l := new(ledger)
			l.post(turn)
			pointer.Store(l)
			value.Store(l)
		}
		pointer.Load().audit()
		value.Load().(*ledger).audit()
	})
}

// A ring with one producer and one consumer: plain slots, ordered by two atomic indices.
func startLockFreeQueue() {
	const size = 16
	var slots [size]uint64
	var head, tail atomic.Uint64
	busily(1, func(int, int) {
		if at := tail.Load(); at-head.Load() < size {
			slots[at%size] = at
			tail.Store(at + 1)
		}
	})
	busily(1, func(int, int) {
		if at := head.Load(); at < tail.Load() {
			require(slots[at%size] == at, "the queue lost an item")
			slots[at%size] = 0
			head.Store(at + 1)
		}
	})
}

// Whoever drops the last reference writes to the object and recycles it.
func startReferenceCounts() {
	type counted struct {
		ledger
		references atomic.Int32
	}
	free, readers := make(chan *counted, 1), [...]chan *counted{make(chan *counted), make(chan *counted)}
	free <- new(counted)
	for _, inbox := range readers {
		go func(inbox chan *counted) {
			for c := range inbox {
				c.audit()
				if c.references.Add(-1) == 0 {
					c.ledger = ledger{}
					free <- c
				}
			}
		}(inbox)
	}
	busily(1, func(_, turn int) {
		c := <-free
		c.post(turn)
		c.references.Store(int32(len(readers)))
		for _, inbox := range readers {
			inbox <- c
		}
	})
}
