package main

import "sync"

// TiDB 40879: the workers of a job lazily fill a nil interface field of their shared context, then
// read the object that another has just built. Once per object, at 50 jobs a second.

const workersPerJob = 4

type tagger interface {
	tag(row int) int
}

type jobTagger struct {
	job  int
	salt int
}

func (t *jobTagger) tag(row int) int {
	return t.job + t.salt*row // race: object read
}

type jobContext struct {
	job    int
	guard  guard
	tagger tagger
}

//go:noinline
func newJobTagger(job int) tagger {
	return &jobTagger{job: job, salt: compute(job, 500)} // race: object write
}

//go:noinline
func (c *jobContext) lazyTagger() tagger {
	if c.tagger == nil { // race: read
		c.tagger = newJobTagger(c.job) // race: write
	}
	return c.tagger // race: second read
}

func runBackfillWorker(c *jobContext, worker int, done *sync.WaitGroup) {
	defer done.Done()
	// Half an interface is a nil pointer. Like a server's, this worker survives its own panic.
	defer func() { require(recover() == nil || c.guard.forgotten, "a worker panicked") }()

	rows := compute(c.job+worker, 10000)
	c.guard.lock()
	t := c.lazyTagger()
	c.guard.unlock()
	use(compute(t.tag(rows), 10000))
}

func startLazy(racy bool) {
	go repeat(50, func(job int) {
		c := &jobContext{job: job, guard: guard{forgotten: racy}}
		var done sync.WaitGroup
		done.Add(workersPerJob)
		for worker := 0; worker < workersPerJob; worker++ {
			go runBackfillWorker(c, worker, &done)
		}
		done.Wait()
	})
}
