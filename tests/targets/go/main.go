// Shapes runs one shape of data race, or its correct twin, beside ordinary background work.
//
//	shapes SHAPE [racy|correct] [flags]
//
// It prints "ready" once it is running, and exits 0 after SIGTERM. The rates are those of real
// bugs: any race is easy to catch in a tight loop. Tests find racing lines by "race:" comments.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sort"
	"strings"
	"syscall"
	"time"
)

// Each function starts its shape's goroutines and returns.
var shapes = map[string]func(racy bool){
	"add-wait":       startAddWait,
	"buffer":         startBuffer,
	"close-send":     startCloseSend,
	"copy":           startCopy,
	"early-close":    startEarlyClose,
	"generator":      startGenerator,
	"hash":           startHash,
	"iface":          startIface,
	"lazy":           startLazy,
	"length":         startLength,
	"loopvar":        startLoopvar,
	"map":            startMap,
	"one-generator":  startOneGenerator,
	"two-generators": startTwoGenerators,
	"overwrite":      startOverwrite,
	"pool":           startPool,
	"quiet":          startQuiet,
	"quiet-library":  startQuietLibrary,
	"rare-reader":    startRareReader,
	"rate":           startRate,
	"reload":         startReload,
	"relock":         startRelock,
	"setter":         startSetter,
	"slice":          startSlice,
	"sort-shared":    startSortShared,
	"startup":        startStartup,
	"string":         startString,
	"structassign":   startStructAssign,
	"structcopy":     startStructCopy,
	"tally":          startTally,
	"tree":           startTree,
	"usage":          startUsage,
	"usage-slow":     startSlowUsage,
}

var (
	lifetime   = flag.Duration("lifetime", 30*time.Minute, "exit after this long")
	procs      = flag.Int("procs", 8, "GOMAXPROCS")
	background = flag.Bool("background", true, "do ordinary work beside the shape")
	writeRate  = flag.Int("rate", 1000, "for the rate shape: each writer's stores a second, 1 to 100000")
)

func main() {
	start, racy := parseArguments(os.Args[1:])
	runtime.GOMAXPROCS(*procs)
	start(racy)
	if *background {
		startBackground()
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	fmt.Println("ready")
	select {
	case <-stop:
	case <-time.After(*lifetime):
	}
}

func parseArguments(args []string) (start func(bool), racy bool) {
	flag.Usage = usage
	if len(args) == 0 || shapes[args[0]] == nil {
		usage()
	}
	start, racy, args = shapes[args[0]], true, args[1:]
	if len(args) > 0 && (args[0] == "racy" || args[0] == "correct") {
		racy, args = args[0] == "racy", args[1:]
	}
	if flag.CommandLine.Parse(args) != nil || flag.NArg() > 0 || *writeRate < 1 || *writeRate > 100000 {
		usage()
	}
	return start, racy
}

func usage() {
	var names []string
	for name := range shapes {
		names = append(names, name)
	}
	sort.Strings(names)
	fmt.Fprintf(os.Stderr, "usage: shapes SHAPE [racy|correct] [flags]\nshapes: %s\n", strings.Join(names, " "))
	flag.PrintDefaults()
	os.Exit(2)
}

// require ends the program when a result that correct code guarantees is wrong.
func require(ok bool, what string) {
	if !ok {
		fmt.Fprintln(os.Stderr, "wrong result:", what)
		os.Exit(1)
	}
}
