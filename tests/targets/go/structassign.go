package main

// A whole struct is assigned while one of its fields is read. It is large enough that the store
// is made by the runtime's helpers or a loop, on behalf of the assignment. With an odd number of
// words, a store of its own would come first.

type settings struct {
	profile string
	quotas  [20]int
	timeout int
	weights [21]int
}

//go:noinline
func (s *settings) reloadSettings(from *settings) {
	*s = *from // race: write
}

//go:noinline
func (s *settings) deadlineAfter(now int) int {
	return now + s.timeout // race: read
}

func startStructAssign(racy bool) {
	current, g := &settings{profile: "default"}, newGuard(racy)
	go repeat(200, func(turn int) {
		loaded := &settings{profile: "default", timeout: turn % 60}
		g.lock()
		current.reloadSettings(loaded)
		g.unlock()
	})
	go repeat(800, func(turn int) {
		g.lock()
		use(current.deadlineAfter(turn))
		g.unlock()
	})
}
