package main

// A string is assigned while only its length, which is its second word, is read.

type banner struct{ text string }

//go:noinline
func (b *banner) setBanner(text string) {
	b.text = text // race: write
}

//go:noinline
func (b *banner) bannerWidth() int {
	return len(b.text) // race: read
}

func startLength(racy bool) {
	current, g := &banner{}, newGuard(racy)
	go repeat(100, func(turn int) {
		g.lock()
		current.setBanner("closed for maintenance"[:turn%20])
		g.unlock()
	})
	go repeat(800, func(int) {
		g.lock()
		use(current.bannerWidth())
		g.unlock()
	})
}
