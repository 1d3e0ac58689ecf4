package main

// Percona's pmm-agent, pull request 52: a channel is closed while a worker may still send on it.

const roundsInARequest = 15000

//go:noinline
func sendResult(results chan int) {
	defer func() { _ = recover() }()
	results <- 1 // race: read
}

//go:noinline
func closeResults(results chan int) {
	close(results) // race: write
}

func startCloseSend(racy bool) {
	go repeat(50, func(turn int) {
		results, sent := make(chan int, 4), make(chan bool)
		go func() {
			use(compute(turn, roundsInARequest))
			sendResult(results)
			close(sent)
		}()
		use(compute(turn, roundsInARequest))
		if !racy {
			<-sent
		}
		closeResults(results)
	})
}
