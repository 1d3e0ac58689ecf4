package main

// A struct is copied while one of its fields is written. The compiler copies the small one in
// line, and the large one through the runtime's helpers or a loop.

type smallStats struct {
	hits, misses, evictions int
}

type largeStats struct {
	name     string
	buckets  [20]int
	requests int
	recent   [20]int
	parent   *largeStats
}

//go:noinline
func (s *smallStats) countMiss() {
	s.misses++ // race: small write
}

//go:noinline
func (s *smallStats) snapshotSmall(into *smallStats) {
	*into = *s // race: small read
}

//go:noinline
func (s *largeStats) countRequest() {
	s.requests++ // race: large write
}

//go:noinline
func (s *largeStats) snapshotLarge(into *largeStats) {
	*into = *s // race: large read
}

func startStructCopy(racy bool) {
	small, large, g := new(smallStats), &largeStats{name: "frontend"}, newGuard(racy)
	go repeat(500, func(int) {
		g.lock()
		small.countMiss()
		large.countRequest()
		g.unlock()
	})
	smallCopy, largeCopy := new(smallStats), new(largeStats)
	go repeat(300, func(int) {
		g.lock()
		small.snapshotSmall(smallCopy)
		large.snapshotLarge(largeCopy)
		g.unlock()
		use(smallCopy.misses + largeCopy.requests)
	})
}
