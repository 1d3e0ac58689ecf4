//go:build filler

package main

import "time"

// A field that busy code reads is set every 2 s, far away in a large binary: see filler.awk.

type tenant struct {
	name  string
	quota int
}

//go:noinline
func (t *tenant) admits(size int) bool {
	return size < t.quota // race: read
}

func refreshQuota(t *tenant, g *guard) {
	for turn := 0; ; turn++ {
		time.Sleep(2 * time.Second)
		g.lock()
		applyQuota(t, turn)
		g.unlock()
	}
}

func startFarSetter(racy bool) {
	t, g := &tenant{name: "default"}, newGuard(racy)
	go refreshQuota(t, g)
	for i := 0; i < sessions; i++ {
		go repeat(statementsPerSecond, func(turn int) {
			size := compute(turn, 2000)
			g.lock()
			if t.admits(size) {
				use(size)
			}
			g.unlock()
		})
	}
}

func init() {
	shapes["far-setter"] = startFarSetter
}
