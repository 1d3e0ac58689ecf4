package main

import (
	"encoding/json"
	"sort"
	"strconv"
	"sync"
)

// The background is a correct little service that takes about a third of a core. It keeps some
// tens of megabytes live, and gives the collector, the scheduler and the sampler plenty to do.
const (
	orderCount        = 50000
	clerks            = 4
	requestsPerSecond = 250 // for each clerk
	ordersPerRequest  = 10
)

type order struct {
	ID       int
	Customer string
	Lines    []orderLine
	Tags     map[string]int `json:",omitempty"`
}

type orderLine struct {
	Product  string
	Quantity int
	Price    float64
}

type orderBook struct {
	mutex    sync.RWMutex
	orders   []*order
	replaced int
}

// afterRequest lets a build tag add to the background.
var afterRequest = func(turn int) {}

func startBackground() {
	book := &orderBook{orders: make([]*order, orderCount)}
	for id := range book.orders {
		book.orders[id] = newOrder(id)
	}
	for i := 0; i < clerks; i++ {
		go runClerk(book)
	}
}

func newOrder(id int) *order {
	o := &order{ID: id, Customer: "customer-" + strconv.Itoa(id)}
	for i := 0; i < 3+id%6; i++ {
		o.Lines = append(o.Lines, orderLine{"product-" + strconv.Itoa(id*7+i), 1 + (id+i)%9, float64(id%1000) / 4})
	}
	if id%4 == 0 {
		o.Tags = map[string]int{"region": id % 12, "priority": id % 3}
	}
	return o
}

func runClerk(book *orderBook) {
	random := newRandom()
	repeat(requestsPerSecond, func(turn int) {
		for i := 0; i < ordersPerRequest; i++ {
			book.revise(random.Intn(orderCount))
		}
		afterRequest(turn)
	})
}

// revise replaces an order with a copy that has been through JSON.
func (b *orderBook) revise(id int) {
	b.mutex.RLock()
	old := b.orders[id]
	b.mutex.RUnlock()

	revised := new(order)
	text, err := json.Marshal(old)
	require(err == nil && json.Unmarshal(text, revised) == nil && revised.ID == id, "an order changed in JSON")
	sort.Slice(revised.Lines, func(i, j int) bool { return revised.Lines[i].Quantity < revised.Lines[j].Quantity })

	b.mutex.Lock()
	b.orders[id] = revised
	b.replaced++
	b.mutex.Unlock()
}
