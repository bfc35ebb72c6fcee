tracewell_feature(LUA "Lua scripts" lua5.4)
if(TW_HAVE_LUA)
  tracewell_child(lua tracewell_analyses PkgConfig::LUA)
endif()
