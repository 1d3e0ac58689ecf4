package main

import (
	"fmt"
	"strings"
)

// A string is replaced while it is read. All the values have one length, so a torn one is harmless.

type cluster struct {
	term   int
	leader string
}

//go:noinline
func (c *cluster) setLeader(name string) {
	c.leader = name // race: write
}

//go:noinline
func (c *cluster) leaderIsLocal() bool {
	return strings.HasSuffix(c.leader, "7") // race: read
}

func startString(racy bool) {
	c, g := &cluster{term: 1, leader: "node-000"}, newGuard(racy)
	go repeat(200, func(turn int) {
		name := fmt.Sprintf("node-%03d", turn%1000)
		g.lock()
		c.setLeader(name)
		g.unlock()
	})
	go repeat(800, func(turn int) {
		g.lock()
		local := c.leaderIsLocal()
		g.unlock()
		if local {
			use(compute(turn, 2000))
		}
	})
}
