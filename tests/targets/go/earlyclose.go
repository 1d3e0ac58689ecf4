package main

// TiDB 23280: a query is closed while its worker is still on the last batch. The two accesses are
// microseconds apart, and the object is not used again.

const (
	batchesInAQuery = 8
	roundsInABatch  = 15000
)

type query struct{ rows int }

//go:noinline
func (q *query) tallyBatch() {
	q.rows += 32 // race: write
}

//go:noinline
func (q *query) closeQuery() int {
	return q.rows // race: read
}

func startEarlyClose(racy bool) {
	go repeat(50, func(turn int) {
		q, enough, done := &query{}, make(chan bool), make(chan bool)
		go func() {
			defer close(done)
			for batch := 1; batch <= batchesInAQuery; batch++ {
				if batch == batchesInAQuery {
					close(enough)
				}
				use(compute(batch, roundsInABatch))
				q.tallyBatch()
			}
		}()
		<-enough
		if !racy {
			<-done
		}
		use(compute(turn, roundsInABatch))
		use(q.closeQuery())
	})
}
