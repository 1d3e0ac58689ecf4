package main

import "sync"

// A connection's route is swapped under its lock, twice a second. The reader takes that lock for
// every message, and reads the route just after it has let go. So it is never there while a
// writer that has the lock is held.

type route struct{ quota int }

type connection struct {
	mutex    sync.Mutex
	messages int
	route    *route
}

//go:noinline
func (c *connection) swapRoute(turn int) {
	fresh := &route{quota: turn}
	c.mutex.Lock()
	c.route = fresh // race: write
	c.mutex.Unlock()
}

//go:noinline
func (c *connection) quota() int {
	return c.route.quota // race: read
}

// Through a value, so that nothing in the code shows whether the read is under the lock.
var quotaOf = (*connection).quota

func startRelock(racy bool) {
	c := &connection{route: &route{}}
	go repeat(2000, func(int) {
		c.mutex.Lock()
		c.messages++
		if racy {
			c.mutex.Unlock()
		} else {
			defer c.mutex.Unlock()
		}
		quotaOf(c)
	})
	go repeat(2, c.swapRoute)
}
