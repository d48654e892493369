AM_CPPFLAGS = -include config.h -I$(top_srcdir)/src -DFUSE_USE_VERSION=312 $(DEPS_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS)
ARFLAGS = cr

# The included files add to these.
CLEANFILES = symfs-addr2line
EXTRA_DIST = LICENSE README.md
EXTRA_PROGRAMS =
check_PROGRAMS =

noinst_LIBRARIES = libsymfs.a
include src/sources.am

bin_PROGRAMS = symfs-fuse
symfs_fuse_SOURCES = src/cli/main.c
symfs_fuse_LDADD = libsymfs.a $(DEPS_LIBS)

# One program answers to both names.
all-local: symfs-addr2line
symfs-addr2line:
	$(AM_V_GEN)rm -f $@ && $(LN_S) symfs-fuse $@
install-exec-hook:
	cd "$(DESTDIR)$(bindir)" && rm -f symfs-addr2line && $(LN_S) symfs-fuse symfs-addr2line
uninstall-hook:
	rm -f "$(DESTDIR)$(bindir)/symfs-addr2line"
