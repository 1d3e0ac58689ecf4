package main

import "sort"

// Prometheus 14723: queries sort a slice that they share, each in its own order.

type matcher struct{ cost int }

//go:noinline
func orderFilters(filters []*matcher, descending bool) {
	less := func(i, j int) bool { return filters[i].cost < filters[j].cost != descending }
	sort.Slice(filters, less) // race: write
}

func startSortShared(racy bool) {
	var filters []*matcher
	for i := 0; i < 6; i++ {
		filters = append(filters, &matcher{i * 7 % 5})
	}
	for i := 0; i < 4; i++ {
		descending := i%2 == 1
		go repeat(500, func(int) {
			own := filters
			if !racy {
				own = append([]*matcher(nil), filters...)
			}
			orderFilters(own, descending)
		})
	}
}
