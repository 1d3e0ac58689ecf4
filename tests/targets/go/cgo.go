//go:build withcgo

package main

// static int triangle(int n) { return n * (n + 1) / 2; }
import "C"

// With cgo, threads come from pthread_create, and the background spends some time in C.
func init() {
	afterRequest = func(turn int) {
		n := turn % 1000
		require(int(C.triangle(C.int(n))) == n*(n+1)/2, "a call into C went wrong")
	}
}
