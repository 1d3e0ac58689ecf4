// Package codec has no goroutines.
package codec

import "encoding/json"

type Order struct {
	ID    int
	Lines []string
}

func RoundTrip(order *Order) error {
	text, err := json.Marshal(order)
	if err != nil {
		return err
	}
	*order = Order{}
	return json.Unmarshal(text, order)
}
