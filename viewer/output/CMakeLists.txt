pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
find_path(HEAPSCOPE_PROTOZERO protozero/pbf_writer.hpp REQUIRED)
heapscope_part(output heapscope_analysis nlohmann_json::nlohmann_json PkgConfig::deflate)
