# For the tests of suppressions, which ask ThreadSanitizer too.
targets: $(TARGETS)/cpp-overloads $(TARGETS)/cpp-overloads-tsan

$(TARGETS)/cpp-overloads-tsan: tests/targets/cpp/overloads.cc tests/targets/cpp/target.hh | $(TARGETS)
	$(CLANGXX) -fsanitize=thread $(BUILD_CPP_TARGET)
