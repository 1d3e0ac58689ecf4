# For the tests of what may befall racewatch and its target.
targets: $(addprefix $(TARGETS)/,restless stop-thread cold kill-mid-patch remapper)
