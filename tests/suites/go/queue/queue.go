// Package queue shares memory between goroutines, and locks it properly.
package queue

import "sync"

type Queue struct {
	mutex sync.Mutex
	items []int
	added int
}

func (q *Queue) Add(item int) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.items = append(q.items, item)
	q.added++
}
