tracewell_feature(ARCHIVE "tar, zip, xz, bzip2 and lz4" libarchive)
if(TW_HAVE_ARCHIVE)
  tracewell_child(archive tracewell_base PkgConfig::ARCHIVE)
endif()
