package main

// int native(int n) { return n + 1; }
import "C"

func init() { C.native(1) }
