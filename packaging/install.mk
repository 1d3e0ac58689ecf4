# make install and make uninstall. Every package is made from what `install` lays out.

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/etc,$(PREFIX)/etc)
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(PREFIX)/share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)

VERSION := $(shell sed -n 's/.* RACEWATCH_VERSION "\(.*\)"/\1/p' user/base/version.h)

# The two programs find each other by these paths, so they are not settings.
INSTALLED_CORE = $(DESTDIR)$(PREFIX)/bin/racewatch
INSTALLED_AGENT = $(DESTDIR)$(PREFIX)/libexec/racewatch/racewatch-agent

INSTALLED_MANUAL = $(DESTDIR)$(PREFIX)/share/man/man1/racewatch.1
INSTALLED_BASH = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/racewatch
INSTALLED_ZSH = $(DESTDIR)$(ZSHDIR)/_racewatch
INSTALLED_DOCS = $(DESTDIR)$(PREFIX)/share/doc/racewatch
INSTALLED_UNIT = $(DESTDIR)$(UNITDIR)/racewatch.service
INSTALLED_CONFIG = $(DESTDIR)$(SYSCONFDIR)/racewatch/agent.yaml
DOCS := $(wildcard docs/*.md docs/*.json) packaging/prometheus/alerts.yaml

.PHONY: install uninstall

install: all
	install -D $(BUILD)/racewatch "$(INSTALLED_CORE)"
	install -D $(BUILD)/racewatch-agent "$(INSTALLED_AGENT)"
	install -D -m 644 docs/racewatch.1 "$(INSTALLED_MANUAL)"
	install -D -m 644 packaging/completions/racewatch.bash "$(INSTALLED_BASH)"
	install -D -m 644 packaging/completions/_racewatch "$(INSTALLED_ZSH)"
	install -D -m 644 -t "$(INSTALLED_DOCS)" $(DOCS)
	install -D -m 644 packaging/systemd/racewatch.service.in "$(INSTALLED_UNIT)"
	sed -i 's|@PREFIX@|$(PREFIX)|; s|@SYSCONFDIR@|$(SYSCONFDIR)|' "$(INSTALLED_UNIT)"
	test -e "$(INSTALLED_CONFIG)" || install -D -m 644 packaging/agent.yaml "$(INSTALLED_CONFIG)"

# A configuration that was edited stays, and so do the agent's recordings.
uninstall:
	rm -f "$(INSTALLED_CORE)" "$(INSTALLED_AGENT)" "$(INSTALLED_MANUAL)" "$(INSTALLED_BASH)" \
		"$(INSTALLED_ZSH)" "$(INSTALLED_UNIT)" \
		$(foreach name,$(notdir $(DOCS)),"$(INSTALLED_DOCS)/$(name)")
	! cmp -s packaging/agent.yaml "$(INSTALLED_CONFIG)" || rm "$(INSTALLED_CONFIG)"
	for folder in "$(DESTDIR)$(PREFIX)/libexec/racewatch" "$(INSTALLED_DOCS)" \
		"$(DESTDIR)$(SYSCONFDIR)/racewatch"; do \
		test ! -d "$$folder" || rmdir --ignore-fail-on-non-empty "$$folder"; \
	done
