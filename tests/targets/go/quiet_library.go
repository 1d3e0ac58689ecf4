package main

import (
	"sync"
)

// Correct uses of channels and WaitGroups, in which another goroutine comes during the call.

func startQuietLibrary(bool) {
	startCloseAgainstReceivers()
	startCloseByReceiver()
	startSecondClose()
	startReusedWaitGroup()
	startAddsDuringWait()
}

func startCloseAgainstReceivers() {
	go repeat(1000, func(turn int) {
		done, never := make(chan int, 1), make(chan int)
		go func() { <-done }()
		go func() {
			select {
			case <-done:
			case never <- 1:
			}
		}()
		go func() {
			for {
				select {
				case <-done:
					return
				default:
					use(len(done) + cap(done))
				}
			}
		}()
		close(done)
	})
}

// The sender may still be inside its send.
func startCloseByReceiver() {
	go repeat(1000, func(turn int) {
		reply := make(chan int, turn%2)
		go func() { reply <- turn }()
		require(<-reply == turn, "a reply was lost")
		close(reply)
	})
}

// It panics, in good order.
func startSecondClose() {
	closeIfOpen := func(done chan int) {
		defer func() { _ = recover() }()
		close(done)
	}
	go repeat(500, func(int) {
		done := make(chan int)
		go closeIfOpen(done)
		closeIfOpen(done)
	})
}

// Two first Adds may overlap, and so may an Add of nothing and a Wait.
func startReusedWaitGroup() {
	var tasks sync.WaitGroup
	go repeat(1000, func(int) {
		added := make(chan bool)
		for i := 0; i < 2; i++ {
			go func() {
				tasks.Add(1)
				added <- true
				tasks.Done()
			}()
		}
		<-added
		<-added
		tasks.Wait()
	})
	var idle sync.WaitGroup
	busily(2, func(int, int) {
		idle.Add(0)
		idle.Wait()
	})
}

// A task may add others while it is counted itself.
func startAddsDuringWait() {
	go repeat(1000, func(int) {
		tasks := new(sync.WaitGroup)
		tasks.Add(1)
		go func() {
			defer tasks.Done()
			tasks.Add(1)
			go tasks.Done()
		}()
		tasks.Wait()
	})
}
