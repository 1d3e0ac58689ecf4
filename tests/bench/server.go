// server PORT: a small JSON service on loopback, with a racy counter.
package main

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"sync"
)

type quote struct {
	Item  string
	Price int
	Tags  []string
}

type shop struct {
	mutex  sync.RWMutex
	prices map[string]int
	quotes int
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	item := r.URL.Query().Get("item")
	s.mutex.RLock()
	price := s.prices[item]
	s.mutex.RUnlock()
	s.quotes++
	if err := json.NewEncoder(w).Encode(quote{item, price, []string{"hot", "loose"}}); err == nil {
		io.WriteString(w, "ok")
	}
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], &shop{prices: map[string]int{"tea": 3}}))
}
