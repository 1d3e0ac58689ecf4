# For the tests of what may befall racewatch and its target.
targets: $(TARGETS)/restless $(TARGETS)/stop-thread
