tracewell_feature(XML "XML analyses and InAndOut" libxml-2.0 duktape)
if(TW_HAVE_XML)
  tracewell_child(xml tracewell_analyses PkgConfig::XML)
endif()
