pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(inflaters REQUIRED IMPORTED_TARGET libdeflate libzstd)
find_library(HEAPSCOPE_IBERTY iberty REQUIRED)
heapscope_part(symbols heapscope_support absl::node_hash_map PkgConfig::elfutils PkgConfig::inflaters ${HEAPSCOPE_IBERTY} ${CMAKE_DL_LIBS})
