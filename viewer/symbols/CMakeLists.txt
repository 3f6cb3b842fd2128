pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(inflaters REQUIRED IMPORTED_TARGET libdeflate liblzma libzstd)
heapscope_part(symbols heapscope_names absl::node_hash_map PkgConfig::elfutils PkgConfig::inflaters ${CMAKE_DL_LIBS})
