# Programs that patch their own code, for tests/e2e/patching.bats.

PATCHER_SOURCES := $(addprefix tests/patching/,patcher.c hook.c hook.h) $(C_SHARED)
PATCHERS_BY_WAY := $(addprefix $(TARGETS)/patcher-by-, \
	mprotect variable syscall instruction proc mmap mremap)
PATCHERS_BY_BUILD := $(addprefix $(TARGETS)/patcher-,unoptimised no-plt static)
MOCKERS := $(TARGETS)/mocker $(TARGETS)/mocker-assembly
CURRENT_MOCKERS := $(TARGETS)/current-mocker $(TARGETS)/current-mocker-assembly

$(TARGETS)/patcher-by-%: C_OPTIONS = -DBY_$(@F:patcher-by-%=%)
$(TARGETS)/patcher-unoptimised: C_OPTIONS := -O0
$(TARGETS)/patcher-no-plt: C_OPTIONS := -fno-plt -s
$(TARGETS)/patcher-static: C_OPTIONS := -static -s
$(PATCHERS_BY_WAY) $(PATCHERS_BY_BUILD): $(PATCHER_SOURCES) | $(TARGETS)
	gcc $(BUILD_C_TARGET)

$(TARGETS)/libhook.so: $(filter-out %/patcher.c,$(PATCHER_SOURCES)) | $(TARGETS)
	gcc -shared -fPIC -s $(BUILD_C_TARGET)

$(TARGETS)/libpreload.so: tests/patching/preload.c $(C_SHARED) | $(TARGETS)
	gcc -shared -fPIC $(BUILD_C_TARGET)

$(TARGETS)/patcher-linked: private C_OPTIONS := -L$(TARGETS) -lhook '-Wl,-rpath,$$ORIGIN'
$(TARGETS)/patcher-loading: private C_OPTIONS := -DLOADS_LIBRARY
$(TARGETS)/patcher-linked $(TARGETS)/patcher-loading: $(filter-out %/hook.c,$(PATCHER_SOURCES)) \
		| $(TARGETS)/libhook.so
	gcc $(BUILD_C_TARGET)

$(TARGETS)/patcher-rust: tests/patching/patcher.rs | $(TARGETS)
	MAKEFLAGS= $(RUSTC) -O -C target-feature=+crt-static -C strip=symbols -o $@ $<

$(TARGETS)/restless-jit: C_OPTIONS := -DWRITES_CODE
$(TARGETS)/restless-jit: $(C_DIR)/restless.c $(C_SHARED) | $(TARGETS)
	gcc $(BUILD_C_TARGET)

$(CURRENT_MOCKERS): override GO = $(GO_CURRENT)
%mocker-assembly: GO_OPTIONS := -tags assembly
$(MOCKERS) $(CURRENT_MOCKERS): $(wildcard tests/patching/mocker/*) | $(TARGETS)
	cd tests/patching/mocker && GOTOOLCHAIN=local $(GO_ENV) \
		$(GO) build -buildvcs=false -ldflags='-s -w' $(GO_OPTIONS) -o $(abspath $@) .
	@touch $@

targets: $(PATCHERS_BY_WAY) $(PATCHERS_BY_BUILD) $(MOCKERS) \
	$(addprefix $(TARGETS)/,patcher-linked patcher-loading patcher-rust libpreload.so restless-jit) \
	$(if $(shell command -v $(GO_CURRENT)),$(CURRENT_MOCKERS))
