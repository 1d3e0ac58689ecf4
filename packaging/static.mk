# make static: the core in one file that needs no library. The agent is not part of it.

STATIC := $(BUILD)/static

# Debian has no libZydis.a, so what is used of it is compiled from the source of the installed version.
ZYDIS_SOURCE ?= $(STATIC)/zydis
ZYDIS_PARTS := Decoder DecoderData Formatter FormatterATT FormatterBase FormatterBuffer \
	FormatterIntel Mnemonic Register SharedData String Utils

.PHONY: static
static: $(STATIC)/racewatch

# The linker warns of any call that would load the host's NSS modules, and that is made an error.
$(STATIC)/racewatch: $(OBJECTS) $(STATIC)/no_dlopen.o $(STATIC)/libZydis.a
	$(CC) $(CFLAGS) $(LDFLAGS) -static-pie -Wl,--wrap=dlopen,--fatal-warnings -o $@ \
		$(filter %.o,$^) -L$(STATIC) $(LIBS) -lbz2 -llzma

$(STATIC)/no_dlopen.o: packaging/static/no_dlopen.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(STATIC)/libZydis.a: $(ZYDIS_PARTS:%=$(STATIC)/Zydis%.o)
	$(AR) rcs $@ $^

$(STATIC)/Zydis%.o: | $(ZYDIS_SOURCE)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -DZYDIS_STATIC_BUILD -I$(ZYDIS_SOURCE)/include -I$(ZYDIS_SOURCE)/src \
		-c -o $@ $(ZYDIS_SOURCE)/src/$*.c

$(STATIC)/zydis:
	packaging/static/fetch-source libzydis-dev $@
