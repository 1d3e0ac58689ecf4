# The agent is a program of its own, so that its libraries stay out of racewatch.

AGENT_LIBS := -lcurl -lmicrohttpd -lyaml
AGENT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard user/agent/*.c))

all: $(BUILD)/racewatch-agent

# From an archive, the linker takes only what the agent calls.
$(BUILD)/user/agent/shared.a: $(filter $(foreach layer,base model proc recording report, \
		$(BUILD)/user/$(layer)/%),$(OBJECTS))
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/racewatch-agent: $(AGENT_OBJECTS) $(BUILD)/user/agent/shared.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(AGENT_LIBS) -ljansson -lz -pthread

$(BUILD)/tests/unit/agent/%: LIBS += $(AGENT_LIBS)

-include $(AGENT_OBJECTS:.o=.d)
