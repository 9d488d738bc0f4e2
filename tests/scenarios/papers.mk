# libcsv has no pkg-config file.
LINK += -lcsv
