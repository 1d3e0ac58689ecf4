package main

// A map has one writer and two readers, and no lock. Go aborts when a lookup meets an assignment
// that is under way, so the rates are low enough for the program to last for minutes.

type routeTable struct {
	weights map[string]int
}

var routeNames = [...]string{"users", "orders", "search", "health"}

//go:noinline
func (t *routeTable) setRouteWeight(route string, weight int) {
	t.weights[route] = weight // race: write
}

//go:noinline
func (t *routeTable) routeWeight(route string) int {
	return t.weights[route] // race: read
}

func startMap(racy bool) {
	table, g := &routeTable{weights: map[string]int{}}, newGuard(racy)
	for _, route := range routeNames {
		table.weights[route] = 1
	}
	go repeat(100, func(turn int) {
		g.lock()
		table.setRouteWeight(routeNames[turn%len(routeNames)], turn)
		g.unlock()
	})
	for reader := 0; reader < 2; reader++ {
		go repeat(100, func(turn int) {
			route := routeNames[compute(turn, 500)%len(routeNames)]
			g.lock()
			use(table.routeWeight(route))
			g.unlock()
		})
	}
}
