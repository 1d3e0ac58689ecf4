package main

import "sync"

// Goroutines capture the variable of the loop that starts them: 100 loops a second, of 4 turns.

//go:noinline
func fanOutSharingVariable(shards []int, done *sync.WaitGroup) {
	for _, shard := range shards { // race: write
		go func() {
			queryShard(shard) // race: read
			done.Done()
		}()
	}
}

//go:noinline
func fanOutCopyingVariable(shards []int, done *sync.WaitGroup) {
	for _, shard := range shards {
		shard := shard
		go func() {
			queryShard(shard)
			done.Done()
		}()
	}
}

func queryShard(shard int) {
	use(compute(shard, 5000))
}

func startLoopvar(racy bool) {
	fanOut := fanOutCopyingVariable
	if racy {
		fanOut = fanOutSharingVariable
	}
	go repeat(100, func(turn int) {
		shards := []int{turn, turn + 1, turn + 2, turn + 3}
		var done sync.WaitGroup
		done.Add(len(shards))
		fanOut(shards, &done)
		done.Wait()
	})
}
