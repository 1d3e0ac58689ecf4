package queue

import (
	"sync"
	"testing"
	"time"
)

func TestProducers(t *testing.T) {
	const producers, items = 4, 50
	var q Queue
	var done sync.WaitGroup
	for i := 0; i < producers; i++ {
		done.Add(1)
		go func() {
			defer done.Done()
			for item := 0; item < items; item++ {
				q.Add(item)
				time.Sleep(time.Millisecond)
			}
		}()
	}
	done.Wait()
	if q.added != producers*items {
		t.Fatal("lost items")
	}
}
