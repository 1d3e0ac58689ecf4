package main

import "sync"

// TiDB, pull request 39772: nothing orders a WaitGroup's first Add before its Wait.

//go:noinline
func dispatchTask(tasks *sync.WaitGroup, turn int) {
	tasks.Add(1) // race: write
	go func() {
		defer tasks.Done()
		use(compute(turn, 2*roundsInARequest))
	}()
}

//go:noinline
func awaitTasks(tasks *sync.WaitGroup) {
	defer func() { _ = recover() }()
	tasks.Wait() // race: read
}

func startAddWait(racy bool) {
	go repeat(50, func(turn int) {
		tasks, dispatched := &sync.WaitGroup{}, make(chan bool)
		go func() {
			defer close(dispatched)
			defer func() { _ = recover() }()
			use(compute(turn, roundsInARequest))
			dispatchTask(tasks, turn)
		}()
		use(compute(turn, roundsInARequest))
		if !racy {
			<-dispatched
		}
		awaitTasks(tasks)
	})
}
