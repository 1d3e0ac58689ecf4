package main

import "sync"

// TiDB 40584: a counter is written under its lock all the time, and read without it every 2 s.

type rowAllocator struct {
	mutex sync.Mutex
	base  int
}

//go:noinline
func (a *rowAllocator) takeRowID() {
	a.mutex.Lock()
	a.base++ // race: write
	a.mutex.Unlock()
}

//go:noinline
func (a *rowAllocator) nextRowID() int {
	return a.base + 1 // race: read
}

func startRareReader(racy bool) {
	allocator := &rowAllocator{}
	for i := 0; i < 2; i++ {
		go repeat(1000, func(int) { allocator.takeRowID() })
	}
	go repeat(0.5, func(int) {
		if !racy {
			allocator.mutex.Lock()
			defer allocator.mutex.Unlock()
		}
		use(allocator.nextRowID())
	})
}
