package main

// Two writers store to one field, each at -rate a second, to measure how long a race takes to find.

type gauge struct {
	name  string
	level int
}

//go:noinline
func (g *gauge) setLevel(level int) {
	g.level = level // race: write
}

func startRate(racy bool) {
	queueDepth, g := &gauge{name: "queue depth"}, newGuard(racy)
	for writer := 0; writer < 2; writer++ {
		go repeat(float64(*writeRate), func(turn int) {
			level := compute(turn, 500)
			g.lock()
			queueDepth.setLevel(level)
			g.unlock()
		})
	}
}
