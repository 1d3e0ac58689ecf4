package main

func inlinedGeneric[T any](T) { emitStack() }

//go:noinline
func generic[T any](value T) { inlinedGeneric([]T{value}) }
