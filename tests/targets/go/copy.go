package main

import "bytes"

// copy() fills a shared buffer while it is summed. The store is memmove's, made for its caller.

type frameBuffer struct {
	pixels []byte
}

//go:noinline
func (f *frameBuffer) publishFrame(frame []byte) {
	copy(f.pixels, frame) // race: write
}

//go:noinline
func (f *frameBuffer) frameBrightness() int {
	sum := 0
	for _, pixel := range f.pixels { // race: read
		sum += int(pixel)
	}
	return sum
}

func startCopy(racy bool) {
	const size = 512
	buffer, g := &frameBuffer{pixels: make([]byte, size)}, newGuard(racy)
	go repeat(300, func(turn int) {
		frame := bytes.Repeat([]byte{byte(turn)}, size)
		g.lock()
		buffer.publishFrame(frame)
		g.unlock()
	})
	go repeat(500, func(int) {
		g.lock()
		use(buffer.frameBrightness())
		g.unlock()
	})
}
