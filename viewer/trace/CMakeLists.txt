pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

heapscope_part(trace heapscope_support PkgConfig::zstd PkgConfig::xxhash)
target_include_directories(heapscope_trace SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
target_compile_options(heapscope_trace PRIVATE ${HEAPSCOPE_BIT_COUNT_OPTION})  # a replay counts bits to find an old block
