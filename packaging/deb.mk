# make deb. debhelper works in a folder under build/, so that it leaves nothing in the checkout.

DEB_FOLDER := $(BUILD)/deb

# The last commit's date makes the package reproducible. A tarball has only the version's.
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y user/base/version.h)

.PHONY: deb

# From scratch each time: no object of an earlier build may find its way into a package.
deb:
	rm -rf $(DEB_FOLDER) $(BUILD)/racewatch_*
	mkdir -p $(DEB_FOLDER)
	cp -R packaging/debian $(DEB_FOLDER)
	printf 'racewatch (%s) bookworm; urgency=medium\n\n  * %s\n\n -- %s  %s\n' \
		'$(VERSION)' 'Built from the source tree, whose history lists the changes.' \
		"$$(sed -n 's/^Maintainer: //p' packaging/debian/control)" \
		"$$(date --utc --rfc-email --date @$(SOURCE_DATE_EPOCH))" > $(DEB_FOLDER)/debian/changelog
	cd $(DEB_FOLDER) && env -u MAKEFLAGS -u BUILD CHECKOUT="$(CURDIR)" \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean
