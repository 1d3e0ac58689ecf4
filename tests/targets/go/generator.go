package main

import (
	"crypto/sha256"
	"hash"
	"hash/fnv"
	"math/rand"
)

// A generator, or a hash, that two goroutines share, beside a private one that is far busier.

//go:noinline
func pickBackend(random *rand.Rand) int {
	return random.Intn(16) // race: pick
}

//go:noinline
func newRequestID(random *rand.Rand) int {
	return int(random.Int63()) // race: id
}

func startGenerator(racy bool) {
	guard, shared, private := newGuard(racy), newRandom(), newRandom()
	for _, draw := range []func(*rand.Rand) int{pickBackend, newRequestID} {
		draw := draw
		go repeat(200, func(int) {
			guard.lock()
			defer guard.unlock()
			use(draw(shared))
		})
	}
	go repeat(100000, func(int) { use(private.Intn(16)) })
}

//go:noinline
func addToDigest(digest hash.Hash, entry []byte) {
	digest.Write(entry) // race: digest
}

//go:noinline
func addToChecksum(checksum hash.Hash32, entry []byte) {
	checksum.Write(entry) // race: checksum
}

func startHash(racy bool) {
	// Whole blocks, since a race on a part of one may panic.
	guard, entry := newGuard(racy), make([]byte, sha256.BlockSize)
	digest, checksum := sha256.New(), fnv.New32a()
	for writer := 0; writer < 2; writer++ {
		go repeat(200, func(int) {
			guard.lock()
			defer guard.unlock()
			addToDigest(digest, entry)
			addToChecksum(checksum, entry)
		})
	}
	private := sha256.New()
	go repeat(100000, func(int) { private.Write(entry) })
}

// Two unrelated bugs, whose stores are both inside math/rand.
func startTwoGenerators(racy bool) {
	shareGenerator(racy, pickBackend)
	shareGenerator(racy, newRequestID)
}

func startOneGenerator(racy bool) {
	shareGenerator(racy, pickBackend)
}

func shareGenerator(racy bool, draw func(*rand.Rand) int) {
	guard, random := newGuard(racy), newRandom()
	for user := 0; user < 2; user++ {
		go repeat(1000, func(int) {
			guard.lock()
			defer guard.unlock()
			use(draw(random))
		})
	}
}
