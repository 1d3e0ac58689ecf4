// A small HTTP server with a data race, for `make demo`. It listens on loopback and loads itself.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand"
	"net"
	"net/http"
	"time"
)

const (
	clients  = 8
	lifetime = 10 * time.Minute
)

type shop struct {
	prices map[string]int
	quotes int
}

// countQuote has the bug: every connection's goroutine calls it, and nothing locks the counter.
func (s *shop) countQuote() {
	s.quotes++ // race: write
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	item := r.URL.Query().Get("item")
	s.countQuote()
	if err := json.NewEncoder(w).Encode(map[string]int{item: s.prices[item]}); err != nil {
		log.Print(err)
	}
}

func browse(url string) {
	client := &http.Client{Transport: new(http.Transport)}
	for {
		response, err := client.Get(url)
		if err != nil {
			log.Fatal(err)
		}
		if _, err := io.Copy(io.Discard, response.Body); err != nil {
			log.Fatal(err)
		}
		response.Body.Close()
		time.Sleep(time.Duration(rand.Intn(4000)) * time.Microsecond)
	}
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(http.Serve(listener, &shop{prices: map[string]int{"tea": 3}})) }()
	for i := 0; i < clients; i++ {
		go browse(fmt.Sprintf("http://%s/quote?item=tea", listener.Addr()))
	}
	fmt.Println("ready")
	time.Sleep(lifetime)
}
