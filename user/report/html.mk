# The page that html.c embeds. Its scripts become one module, in this order.

PAGE := $(BUILD)/user/report/page.html
PAGE_SOURCES := $(addprefix user/report/page/,page.html page.css \
	elements.js words.js evidence.js list.js coverage.js main.js)
PAGE_USERS := $(addsuffix /user/report/html.o,$(BUILD) $(BUILD)/sanitized $(BUILD)/tsan \
	$(BUILD)/fuzz/objects)

$(PAGE): scripts/assemble-page $(PAGE_SOURCES)
	@mkdir -p $(@D)
	$^ > $@

$(PAGE_USERS): $(PAGE)
$(PAGE_USERS): LANGUAGE += -Wa,-I$(dir $(PAGE))
