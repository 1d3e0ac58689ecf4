// Two goroutines race after crossing between Go and C as many times as the argument says.
package main

// void c_enter(int crossings);
import "C"

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

var counter int

//export goEnter
func goEnter(crossings C.int) {
	if crossings == 0 {
		counter++
		return
	}
	C.c_enter(crossings - 1)
}

func work(crossings int) {
	for {
		C.c_enter(C.int(crossings - 1))
		time.Sleep(200 * time.Microsecond)
	}
}

func main() {
	crossings, _ := strconv.Atoi(os.Args[1])
	go work(crossings)
	go work(crossings)
	fmt.Println("ready")
	time.Sleep(30 * time.Minute)
}
