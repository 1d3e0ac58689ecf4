// The same sites inside a Go program, whose own unlocked stores are all plain.
package main

// void drive(void);
import "C"

func main() {
	C.drive()
}
