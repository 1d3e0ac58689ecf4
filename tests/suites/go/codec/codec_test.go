package codec

import "testing"

func TestRoundTrip(t *testing.T) {
	for id := 0; id < 2000; id++ {
		order := &Order{ID: id, Lines: []string{"tea", "milk"}}
		if RoundTrip(order) != nil || order.ID != id {
			t.Fatal("lost order", id)
		}
	}
}
