tracewell_feature(ARCHIVE "uploads of tar and zip archives" libarchive)
if(TW_HAVE_ARCHIVE)
  tracewell_child(archive tracewell_base PkgConfig::ARCHIVE)
endif()
