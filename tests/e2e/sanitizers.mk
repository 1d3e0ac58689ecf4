# racewatch under ASan and UBSan, from the unit tests' objects, and under ThreadSanitizer.

SANITIZE_THREADS := -O1 -g -fsanitize=thread
SANITIZED_PROGRAMS := $(BUILD)/sanitized/racewatch $(BUILD)/tsan/racewatch

$(BUILD)/sanitized/racewatch: $(SOURCES:%.c=$(BUILD)/sanitized/%.o)
	$(CC) $(SANITIZE) -o $@ $^ $(LIBS)

$(BUILD)/tsan/racewatch: $(SOURCES:%.c=$(BUILD)/tsan/%.o)
	$(CC) $(SANITIZE_THREADS) -o $@ $^ $(LIBS)

$(BUILD)/tsan/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZE_THREADS) -MMD -MP -c -o $@ $<

$(BUILD)/tsan/user/probe/programs.o: $(SKELETON)

-include $(SOURCES:%.c=$(BUILD)/tsan/%.d)
