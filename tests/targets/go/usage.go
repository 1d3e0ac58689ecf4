package main

// TiDB 40970: two index jobs refresh a field of one long-lived object with no lock. Write against
// write, by the same instruction.

type diskRoot struct {
	path         string
	maxQuota     int
	currentUsage int
}

//go:noinline
func (d *diskRoot) refreshUsage(turn int) {
	d.currentUsage = compute(turn, 2000) % d.maxQuota // race: write
}

func startIndexJobs(racy bool, perSecond float64) {
	root, g := &diskRoot{path: "ingest", maxQuota: 1 << 30}, newGuard(racy)
	for job := 0; job < 2; job++ {
		go repeat(perSecond, func(turn int) {
			g.lock()
			root.refreshUsage(turn)
			g.unlock()
		})
	}
}

func startUsage(racy bool) {
	startIndexJobs(racy, 100)
}

func startSlowUsage(racy bool) {
	startIndexJobs(racy, 1)
}
