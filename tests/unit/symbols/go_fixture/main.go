// Prints what the Go runtime says of this program's own code, one tab-separated fact a line.
// It imports little so that it builds quickly.
package main

import (
	"runtime"
	"syscall"
	"unsafe"
)

var output []byte

func emit(kind string, a, b uintptr, line int, name, file string) {
	output = append(output, kind...)
	for _, number := range []uintptr{a, b, uintptr(line)} {
		output = append(output, '\t')
		for shift := 60; shift >= 0; shift -= 4 {
			output = append(output, "0123456789abcdef"[number>>uint(shift)&15])
		}
	}
	output = append(output, "\t"+name+"\t"+file+"\n"...)
}

func flag(set bool) uintptr {
	if set {
		return 1
	}
	return 0
}

// The ELF entry point as loaded, which gives the load bias without the help of pclntab.
func emitEntryPoint() {
	const atEntry = 9
	var auxv [64][2]uintptr
	fd, _ := syscall.Open("/proc/self/auxv", syscall.O_RDONLY, 0)
	syscall.Read(fd, (*[unsafe.Sizeof(auxv)]byte)(unsafe.Pointer(&auxv))[:])
	for _, pair := range auxv {
		if pair[0] == atEntry {
			emit("entry", pair[1], 0, 0, "-", "-")
		}
	}
}

func hasSource(pc uintptr) bool {
	file, _ := runtime.FuncForPC(pc).FileLine(pc)
	return file != "?"
}

// Every function's extent, and the innermost frame at a spread of addresses.
func emitText() {
	const alignment = 16
	pc, _, _, _ := runtime.Caller(0)
	for pc &^= alignment - 1; runtime.FuncForPC(pc-alignment) != nil; {
		pc -= alignment
	}
	for ; runtime.FuncForPC(pc) != nil; pc += alignment {
		if !hasSource(pc) {
			continue
		}
		function := runtime.FuncForPC(pc)
		start := function.Entry()
		// The runtime takes the first name in its table for no name.
		if function.Name() != "" && (pc == start || pc%(7*alignment) == 0) {
			file, line := function.FileLine(pc)
			emit("line", pc, flag(pc == start), line, function.Name(), file)
		}
		if !within(pc+alignment, start) {
			end := pc
			for within(end, start) {
				end++
			}
			file, _ := runtime.FuncForPC(start).FileLine(start)
			emit("function", start, end-start, 0, "-", file)
		}
	}
}

func within(pc, start uintptr) bool {
	function := runtime.FuncForPC(pc)
	return function != nil && function.Entry() == start && hasSource(pc)
}

//go:noinline
func emitStack() {
	pcs := make([]uintptr, 32)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		emit("frame", frame.PC, flag(frame.Func == nil), frame.Line, frame.Function, frame.File)
	}
}

// The same local in two nested calls is one frame and one return address apart.
//
//go:noinline
func emitFrameSize(outer *int) {
	var local int
	if outer == nil {
		emitFrameSize(&local)
		return
	}
	pc, _, _, _ := runtime.Caller(1)
	distance := uintptr(unsafe.Pointer(outer)) - uintptr(unsafe.Pointer(&local))
	emit("frame_size", pc, distance-8, 0, "-", "-")
}

type inner struct{ _ int }
type outer struct{ inner }

func (inner) method() { emitStack() }
func inlinedOnce()    { inner{}.method() }
func inlinedTwice()   { inlinedOnce() }

var boxed interface{ method() } = &outer{}

func main() {
	emitEntryPoint()
	emitText()
	emitFrameSize(nil)
	inlinedTwice()
	boxed.method() // through a wrapper
	generic(1)
	syscall.Write(1, output)
}
