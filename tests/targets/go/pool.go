package main

import (
	"sync"
	"time"
)

// A handler puts its reply back into the pool, waits for the client, and then writes to the reply
// again. By then another handler may own it.

type reply struct {
	status int
	sent   int
	body   [64]byte
}

var replies = sync.Pool{New: func() any { return new(reply) }}

//go:noinline
func (r *reply) prepareReply(status int) {
	r.status = status
	r.sent = 0 // race: reuse
}

//go:noinline
func (r *reply) noteSent(bytes int) {
	r.sent += bytes // race: write
}

func handleWithPooledReply(turn int, racy bool, client chan int) {
	r := replies.Get().(*reply)
	r.prepareReply(200)
	size := compute(turn, 5000) % len(r.body)
	if racy {
		replies.Put(r)
	} else {
		defer replies.Put(r)
	}
	client <- size
	r.noteSent(<-client)
}

func startPool(racy bool) {
	for handler := 0; handler < 4; handler++ {
		client := make(chan int)
		go func() {
			for size := range client {
				time.Sleep(500 * time.Microsecond) // the network
				client <- size
			}
		}()
		go repeat(250, func(turn int) { handleWithPooledReply(turn, racy, client) })
	}
}
