package main

import (
	"math/rand"
	"sync"
	"sync/atomic"
	"time"
)

// A guard is the lock that a racy program forgot. A shape and its twin so run the very same
// stores, and only synchronisation tells them apart.
type guard struct {
	forgotten bool
	mutex     sync.Mutex
}

func newGuard(racy bool) *guard {
	return &guard{forgotten: racy}
}

func (g *guard) lock() {
	if !g.forgotten {
		g.mutex.Lock()
	}
}

func (g *guard) unlock() {
	if !g.forgotten {
		g.mutex.Unlock()
	}
}

var generators int64

// newRandom gives an actor its own generator: the lock of the global one would order the actors.
func newRandom() *rand.Rand {
	return rand.New(rand.NewSource(time.Now().UnixNano() + atomic.AddInt64(&generators, 1)))
}

// repeat calls step for ever, perSecond times a second on average. It starts at a random phase,
// and each gap is off by up to a quarter, so that no two actors keep in step. Timers fire about
// once a millisecond, so faster rates come in short bursts.
func repeat(perSecond float64, step func(turn int)) {
	const longestBacklog = 20 * time.Millisecond
	random := newRandom()
	period := float64(time.Second) / perSecond
	due := time.Now().Add(time.Duration(period * random.Float64()))
	for turn := 0; ; turn++ {
		if wait := time.Until(due); wait > 0 {
			time.Sleep(wait)
		} else if wait < -longestBacklog {
			due = time.Now()
		}
		step(turn)
		due = due.Add(time.Duration(period * (0.75 + random.Float64()/2)))
	}
}

// compute stands for work that touches no shared memory: about a microsecond for 500 rounds.
//
//go:noinline
func compute(seed, rounds int) int {
	x := uint64(seed) | 1
	for i := 0; i < rounds; i++ {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return int(x >> 1)
}

// use keeps the compiler from dropping the loads that gave its argument.
//
//go:noinline
func use(int) {}
