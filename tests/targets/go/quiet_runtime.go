package main

import (
	"bytes"
	"runtime"
	"strings"
	"sync"
	"time"
)

// Correct code whose machine code, or whose runtime, touches memory that another goroutine writes.

// Each goroutine owns one byte of a word, one field of a struct, and one stretch of a buffer.
func startNeighbours() {
	shared := new(struct {
		flags  [8]byte
		halves [4]uint16
		buffer [4 * 13]byte
	})
	busily(4, func(who, turn int) {
		shared.flags[who]++
		shared.halves[who]++
		require(shared.flags[who] == byte(turn+1) && shared.halves[who] == uint16(turn+1), "a neighbour's store spilled")
		own := shared.buffer[who*13 : (who+1)*13]
		copy(own, "thirteen byte"[:1+turn%13])
		require(own[0] == 't', "a neighbour's copy spilled")
		for i := range own {
			own[i] = 0
		}
	})
}

type account struct {
	balance int // first, where a nil check reads
	mutex   sync.Mutex
	limits  [4]int
}

// Taking a field's address checks the pointer by reading the object's first byte, with no lock.
//
//go:noinline
func (a *account) lockOf() *sync.Mutex {
	return &a.mutex
}

//go:noinline
func (a *account) deposit(amount int) {
	a.lockOf().Lock()
	a.balance += amount
	a.mutex.Unlock()
}

//go:noinline
func (a *account) limitsOf() []int {
	return a.limits[:]
}

func startNilChecks() {
	a := new(account)
	busily(2, func(_, turn int) { a.deposit(turn) })
	busily(1, func(int, int) { use(len(a.limitsOf())) })
}

// Hashing, comparing and searching a short string read past its end, into the counters.
func startShortStrings() {
	entry := &struct {
		key    [5]byte
		small  [3]byte
		medium int
		large  [6]int
	}{key: [5]byte{'s', 'h', 'o', 'r', 't'}}
	index := map[string]int{"short": 1}
	for i := 2; i < 20; i++ { // a small map is searched without hashing
		index[strings.Repeat("k", i)] = i
	}
	wanted := []byte("short")
	busily(1, func(_, turn int) {
		entry.small[turn%3]++
		entry.medium++
		entry.large[turn%6]++
	})
	busily(2, func(int, int) {
		key := entry.key[:]
		require(index[string(key)] == 1 && bytes.Equal(key, wanted) && bytes.Compare(key, []byte("shout")) < 0 &&
			bytes.IndexByte(key, 'z') < 0 && bytes.Count(key, wanted[:1]) == 1, "a short string changed")
	})
}

// len and the fast paths of select read a channel's count without its lock.
func startChannelLength() {
	queue := make(chan int, 8)
	busily(3, func(who, turn int) {
		switch who {
		case 0:
			select {
			case queue <- turn:
			default:
			}
		case 1:
			select {
			case <-queue:
			default:
			}
		default:
			require(len(queue) <= cap(queue), "a channel overflowed")
		}
	})
}

//go:noinline
func descend(depth int, total *int) {
	var frame [32]int
	frame[depth%len(frame)] = depth
	if depth > 0 {
		descend(depth-1, &frame[depth%len(frame)])
	}
	*total += frame[depth%len(frame)]
}

// Stacks grow, move and are reused, while stores reach into them through pointers.
func startGrowingStacks() {
	const depth = 200
	go repeat(500, func(int) {
		result := make(chan int)
		go func() {
			total := 0
			descend(depth, &total)
			result <- total
		}()
		require(<-result == depth*(depth+1)/2, "a stack was damaged")
	})
}

// The collector scans lists that are being relinked. It runs back to back for half of each
// second, so that pointer stores are seen both with and without their write barrier.
func startCollector() {
	type link struct {
		next    *link
		payload []byte
	}
	var lists [2]*link
	busily(len(lists), func(who, turn int) {
		lists[who] = &link{next: lists[who], payload: make([]byte, 16+turn%200)}
		if turn%500 == 0 {
			lists[who].next = nil
		}
	})
	go repeat(1, func(int) {
		for began := time.Now(); time.Since(began) < 500*time.Millisecond; {
			runtime.GC()
		}
	})
}

//go:noinline
func storeOrRecover(l *ledger, amount int) (faulted bool) {
	defer func() { faulted = recover() != nil }()
	l.debit = amount // faults on nil
	return false
}

// Two goroutines are about to store to the same address, which is nil: neither store happens.
func startNilStores() {
	for i := 0; i < 2; i++ {
		own := new(ledger)
		go repeat(500, func(turn int) {
			require(storeOrRecover(nil, turn), "a store to nil did not fault")
			require(!storeOrRecover(own, turn) && own.debit == turn, "a store was lost")
		})
	}
}
