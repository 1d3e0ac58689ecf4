# What the tests of the HTML page, of SARIF and of the JSON schema are fed by.

targets: $(TARGETS)/markup-clang $(TARGETS)/fleet

$(TARGETS)/fleet: tests/reports/fleet.c \
		$(filter $(foreach layer,base model recording,$(BUILD)/user/$(layer)/%),$(OBJECTS)) | $(TARGETS)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) -o $@ $^ $(LIBS)
