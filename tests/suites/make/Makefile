CFLAGS = -O2 -g -pthread
TESTS = lookup-test clients-test

check: $(TESTS)
	for test in $(TESTS); do ./$$test || exit; done

$(TESTS): cache.o
