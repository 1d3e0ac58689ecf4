package main

import "sync/atomic"

// TiDB 57877: a global integer is read with no lock on a busy path, and set every 2 seconds.

const (
	sessions            = 4
	statementsPerSecond = 1000 // for each session
)

var batchLimit int64 = 256

//go:noinline
func setBatchLimit(limit int64) {
	batchLimit = limit // race: write
}

//go:noinline
func clampToBatchLimit(rows int64) int64 {
	if limit := batchLimit; rows > limit { // race: read
		return limit
	}
	return rows
}

func setBatchLimitAtomically(limit int64) {
	atomic.StoreInt64(&batchLimit, limit)
}

func clampToBatchLimitAtomically(rows int64) int64 {
	if limit := atomic.LoadInt64(&batchLimit); rows > limit {
		return limit
	}
	return rows
}

func startSetter(racy bool) {
	set, clamp := setBatchLimitAtomically, clampToBatchLimitAtomically
	if racy {
		set, clamp = setBatchLimit, clampToBatchLimit
	}
	go repeat(0.5, func(turn int) { set(int64(128 + turn%256)) })
	for i := 0; i < sessions; i++ {
		go repeat(statementsPerSecond, func(turn int) { use(int(clamp(int64(compute(turn, 2000) % 1024)))) })
	}
}
