package main

// Two goroutines append to one slice. It never outgrows its array, since a header torn by growth
// would corrupt the heap and end the test early.

const latencyWindow = 1024

type latencyLog struct {
	samples []int
}

//go:noinline
func (l *latencyLog) appendLatency(sample int) {
	if len(l.samples) >= latencyWindow { // race: read
		l.samples = l.samples[:0] // race: reset
	}
	l.samples = append(l.samples, sample) // race: write
}

func startSlice(racy bool) {
	log, g := &latencyLog{samples: make([]int, 0, 2*latencyWindow)}, newGuard(racy)
	for i := 0; i < 2; i++ {
		go repeat(400, func(turn int) {
			sample := compute(turn, 2000)
			g.lock()
			log.appendLatency(sample)
			g.unlock()
		})
	}
}
