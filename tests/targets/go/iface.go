package main

// An interface is replaced while it is called. Both types have one layout, so a torn one is harmless.

type backoff interface {
	delay(attempt int) int
}

type fixedBackoff struct{ step int }
type linearBackoff struct{ step int }

func (b *fixedBackoff) delay(int) int          { return b.step }
func (b *linearBackoff) delay(attempt int) int { return b.step * attempt }

type retrier struct {
	name   string
	policy backoff
}

//go:noinline
func (r *retrier) setPolicy(policy backoff) {
	r.policy = policy // race: write
}

//go:noinline
func (r *retrier) nextDelay(attempt int) int {
	return r.policy.delay(attempt) // race: read
}

func startIface(racy bool) {
	policies := []backoff{&fixedBackoff{10}, &linearBackoff{5}}
	r, g := &retrier{name: "uploads", policy: policies[0]}, newGuard(racy)
	go repeat(200, func(turn int) {
		g.lock()
		r.setPolicy(policies[turn%2])
		g.unlock()
	})
	go repeat(800, func(turn int) {
		g.lock()
		use(r.nextDelay(turn % 5))
		g.unlock()
	})
}
