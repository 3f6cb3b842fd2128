pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
heapscope_part(output heapscope_analysis PkgConfig::deflate)
