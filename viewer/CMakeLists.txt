find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(absl REQUIRED)

# One library for each folder. A part may include only the parts that it lists, and those that they list.
function(heapscope_part name)
  heapscope_find_sources(sources)
  list(FILTER sources EXCLUDE REGEX "/(main|huge_pages)\\.cpp$")
  add_library(heapscope_${name} STATIC ${sources})
  target_link_libraries(heapscope_${name} PUBLIC ${ARGN})
endfunction()

foreach(part support names platform trace symbols process snapshot allocators readers analysis output web record cli)
  add_subdirectory(${part})
endforeach()
