# Everything is built under $(BUILD). Sources are found by folder, so a new file needs no rule.

VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g

# The oldest versions are those of RHEL 9 or Ubuntu 22.04. GLib warns of any use of what is newer.
MODULES := 'glib-2.0 >= 2.68' 'libcurl >= 7.76' 'libvirt >= 8.0' 'libmicrohttpd >= 0.9.72' \
	'sqlite3 >= 3.34' libvirt-qemu libuv libxml-2.0 libprotobuf-c yaml-0.1 gnutls jansson libsystemd
GLIB_API := -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wwrite-strings -Wpointer-arith -Wundef -Wfloat-conversion

# pkg-config runs on first use, so that `make demo` and `make test` can install the packages first.
MODULE_CFLAGS = $(eval MODULE_CFLAGS := \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MODULES))))$(MODULE_CFLAGS)
MODULE_LIBS = $(shell pkg-config --libs $(MODULES)) -lcsv

# Fusing a * b + c into one instruction would let a saved snapshot plan differently on another CPU.
ALL_CPPFLAGS = -D_GNU_SOURCE -DPLACERD_VERSION='"$(VERSION)"' -I. -Ilib -isystem $(BUILD)/gen \
	$(GLIB_API) $(MODULE_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -pthread -ffp-contract=off $(WARNINGS) $(CFLAGS)
LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(MODULE_LIBS) -lm

sources = $(sort $(foreach dir,$(1),$(wildcard $(dir)/*.c $(dir)/*/*.c $(dir)/*/*/*.c)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

SOURCES := $(call sources,lib policies query sim daemon agent cli)
MAINS := $(filter %/main.c,$(SOURCES))
PROTO_SOURCES := $(patsubst %.proto,$(BUILD)/gen/%.pb-c.c,$(wildcard proto/*.proto))
WEB_FILES := $(sort $(wildcard $(addprefix daemon/web/*.,html css js svg)))
ARCHIVE := $(BUILD)/libplacer.a

PROGRAMS := $(addprefix $(BUILD)/bin/,placerd placer-agent placerctl)
HOOK := $(BUILD)/bin/placer-hook

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY: $(PROTO_SOURCES)

all: $(ARCHIVE) $(PROGRAMS) $(HOOK)

$(HOOK): agent/placer-hook
	install -D -m 755 $< $@

$(BUILD)/bin/placerd: $(call objects,daemon/main.c) $(ARCHIVE)
$(BUILD)/bin/placer-agent: $(call objects,agent/main.c) $(ARCHIVE)
$(BUILD)/bin/placerctl: $(call objects,cli/main.c) $(ARCHIVE)
$(PROGRAMS):
	@mkdir -p $(@D)
	$(LINK)

$(ARCHIVE): $(call objects,$(filter-out $(MAINS),$(SOURCES))) $(PROTO_SOURCES:.c=.o) \
		$(BUILD)/gen/web_files.o
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/obj/%.o: %.c | $(PROTO_SOURCES)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/gen/%.pb-c.c: %.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD)/gen $<

$(BUILD)/gen/web_files.c: daemon/web/embed daemon/web/web.h $(WEB_FILES)
	@mkdir -p $(@D)
	@$< $(WEB_FILES) >$@

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c
	@$(CC) $(ALL_CPPFLAGS) $(CFLAGS) -c -o $@ $<

clean:
	rm -rf $(BUILD)

include tests/tests.mk $(filter-out tests/tests.mk,$(wildcard tests/*.mk tests/*/*.mk packaging/*.mk))

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
