// Go and C in one file.
package main

// int native_answer(void) { return 42; }
import "C"

func main() {
	println(C.native_answer())
}
