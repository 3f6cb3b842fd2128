# Installing libc++-dev replaces libunwind-dev with LLVM's libunwind, which has the same name and no accessors.
find_library(LIBUNWIND_ACCESSORS libunwind-${CMAKE_SYSTEM_PROCESSOR}.so REQUIRED)

add_library(heapscope_protocol INTERFACE)
target_include_directories(heapscope_protocol INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

heapscope_find_sources(sources)
add_library(heapscope_preload SHARED ${sources})
heapscope_include_native(heapscope_preload PRIVATE preload)
file(RELATIVE_PATH program_from_library /${HEAPSCOPE_LIBRARY_DIR} /${HEAPSCOPE_PROGRAM_DIR}/heapscope)
target_compile_definitions(heapscope_preload PRIVATE HEAPSCOPE_PROGRAM_FROM_LIBRARY="${program_from_library}"
  HEAPSCOPE_LIBUNWIND_FILE="${LIBUNWIND_ACCESSORS}")
# The hooks depend on inlining and tail calls, so they are optimised in every build type. Vector loads of words
# that were just stored one by one would stall.
target_compile_options(heapscope_preload PRIVATE
  -O2 -fno-tree-vectorize -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-plt -fno-semantic-interposition -fasynchronous-unwind-tables
  -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
set_target_properties(heapscope_preload PROPERTIES
  OUTPUT_NAME heapscope LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${HEAPSCOPE_LIBRARY_DIR}
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LINKER_LANGUAGE C UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")  # no C++ runtime

target_link_options(heapscope_preload PRIVATE LINKER:-z,defs,-z,now,-z,nodelete,-Bsymbolic
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(heapscope_preload PRIVATE heapscope_protocol)

install(TARGETS heapscope_preload LIBRARY DESTINATION ${HEAPSCOPE_LIBRARY_DIR})
foreach(file heapscope.h heapscope.rs heapscope.swift)
  configure_file(include/${file} ${PROJECT_BINARY_DIR}/include/${file} COPYONLY)  # the build has an installation's layout
  install(FILES include/${file} DESTINATION include)
endforeach()
