pkg_check_modules(capstone REQUIRED capstone)  # for its headers: the library is loaded when it is first needed
heapscope_part(platform heapscope_support heapscope_protocol absl::flat_hash_set ${CMAKE_DL_LIBS})
heapscope_include_native(heapscope_platform PUBLIC viewer)
