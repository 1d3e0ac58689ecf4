// Assigns strings, slices and interfaces in each way that the compiler has, while they are read.
// The race is real, but alone it leaves a value torn only for nanoseconds. After SIGTERM this exits 1
// if values have stayed torn for longer.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// An interrupt can come between two stores too.
const tolerated = 2

var (
	rest  = flag.Duration("rest", 0, "between two rounds of reading")
	brief = flag.Duration("brief", time.Microsecond, "a tear that is over by then does not count")
)

// The leading word makes each string straddle two 16-byte moves.
type (
	few struct {
		version int
		names   [3]string
	}
	many struct {
		version int
		names   [14]string
	}
	mixed struct {
		version int
		bytes   []byte
		value   any
	}
	pair struct{ first, second string }
)

var (
	fewNames            = new(few)
	manyNames, cleared  = new(many), new(many)
	mixedFields         = new(mixed)
	twoNames            = new(pair)
	name, nameAfterCall = new(string), new(string)
	bytes               []byte
	value               any

	texts  = [2]string{"ab", "cdefghijklmnop"}
	slices = [2][]byte{make([]byte, 2), make([]byte, 14)}
	values = [2]any{new(int), new(string)}
)

//go:noinline
func assignUnrolled(to, from *few) { *to = *from }

//go:noinline
func assignInLoop(to, from *many) { *to = *from }

//go:noinline
func assignZero(to *many) { *to = many{} }

//go:noinline
func assignMixed(to, from *mixed) { *to = *from }

//go:noinline
func assignTwo(to *pair, text string) {
	to.first = text
	to.second = text
}

//go:noinline
func assignLoaded(to, from *string) { *to = *from }

//go:noinline
func assignAfterCall(to *string, turn int) { *to = text(turn) }

//go:noinline
func assignSlice(from []byte) { bytes = from }

//go:noinline
func assignInterface(from any) { value = from }

//go:noinline
func text(turn int) string { return texts[turn] }

func takeTurn(turn int) {
	newFew, newMany := few{}, many{}
	for i := range newMany.names {
		newFew.names[i%3], newMany.names[i] = texts[turn], texts[turn]
	}
	for _, assign := range []func(){
		func() { assignUnrolled(fewNames, &newFew) },
		func() { assignInLoop(manyNames, &newMany) },
		func() { assignInLoop(cleared, &newMany) },
		func() { assignZero(cleared) },
		func() { assignMixed(mixedFields, &mixed{0, slices[turn], values[turn]}) },
		func() { assignTwo(twoNames, texts[turn]) },
		func() { assignLoaded(name, &texts[turn]) },
		func() { assignAfterCall(nameAfterCall, turn) },
		func() { assignSlice(slices[turn]) },
		func() { assignInterface(values[turn]) },
	} {
		assign()
		time.Sleep(time.Millisecond)
	}
}

// The first two words of any of the three.
type header struct{ first, second uintptr }

func headerOf[T any](value *T) *header { return (*header)(unsafe.Pointer(value)) }

//go:noinline
func peek(at *header) header { return *at }

func listHeaders() []*header {
	headers := []*header{
		headerOf(&mixedFields.bytes), headerOf(&mixedFields.value), headerOf(&twoNames.first),
		headerOf(&twoNames.second), headerOf(name), headerOf(nameAfterCall), headerOf(&bytes),
		headerOf(&value),
	}
	for _, names := range [][]string{fewNames.names[:], manyNames.names[:], cleared.names[:]} {
		for i := range names {
			headers = append(headers, headerOf(&names[i]))
		}
	}
	return headers
}

func isWhole(seen header) bool {
	for i := range texts {
		if seen == *headerOf(&texts[i]) || seen == *headerOf(&slices[i]) || seen == *headerOf(&values[i]) {
			return true
		}
	}
	return seen == header{}
}

func watch(tears *int64) {
	for headers := listHeaders(); ; time.Sleep(*rest) {
		for i, at := range headers {
			if isWhole(peek(at)) {
				continue
			}
			for began := time.Now(); time.Since(began) < *brief; {
			}
			if seen := peek(at); !isWhole(seen) && seen == peek(at) {
				fmt.Println("torn: value", i)
				atomic.AddInt64(tears, 1)
				time.Sleep(10 * time.Millisecond)
			}
		}
	}
}

func main() {
	flag.Parse()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	var tears int64
	go watch(&tears)
	fmt.Println("ready")
	for turn := 0; len(stop) == 0 && turn < 100000; turn++ {
		takeTurn(turn % 2)
		if turn%16 == 0 {
			go runtime.GC() // for the write barriers' slow paths
		}
	}
	if atomic.LoadInt64(&tears) > tolerated {
		os.Exit(1)
	}
}
