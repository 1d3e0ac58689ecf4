package main

import (
	"os"
	"time"
)

// One race, once, in the first 100 ms: a listener sleeps and trusts that the configuration has
// been loaded by then. The program exits a second later.

var listenPort int

//go:noinline
func loadListenPort() {
	listenPort = 8000 + os.Getpid()%1000 // race: write
}

//go:noinline
func bindListenPort() {
	use(listenPort) // race: read
}

func startStartup(racy bool) {
	loaded := make(chan struct{})
	go func() {
		time.Sleep(10 * time.Millisecond)
		loadListenPort()
		close(loaded)
	}()
	go func() {
		time.Sleep(60 * time.Millisecond)
		if !racy {
			<-loaded
		}
		bindListenPort()
		time.Sleep(time.Second)
		os.Exit(0)
	}()
}
