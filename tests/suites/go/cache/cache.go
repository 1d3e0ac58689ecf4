// Package cache counts its hits after it has let go of its lock, unless FIXED is set.
package cache

import (
	"os"
	"sync"
	"time"
)

var fixed = os.Getenv("FIXED") != ""

type Cache struct {
	mutex  sync.Mutex
	values []int
	hits   int
	served sync.WaitGroup
}

func New(size int) *Cache {
	c := &Cache{values: make([]int, size)}
	for key := range c.values {
		c.values[key] = key * key
	}
	return c
}

func (c *Cache) Get(key int) int {
	c.mutex.Lock()
	value := c.values[key%len(c.values)]
	if fixed {
		defer c.mutex.Unlock()
	} else {
		c.mutex.Unlock()
	}
	c.hits++ // race: write
	return value
}

// Serve looks keys up for a while, in a goroutine that has no test on its stack.
func (c *Cache) Serve(duration time.Duration) {
	c.served.Add(1)
	go func() {
		defer c.served.Done()
		for key, end := 0, time.Now().Add(duration); time.Now().Before(end); key++ {
			c.Get(key)
			time.Sleep(time.Millisecond)
		}
	}()
}

func (c *Cache) Wait() int {
	c.served.Wait()
	return c.hits
}
