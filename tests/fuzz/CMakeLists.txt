# libFuzzer targets. They need Clang: configure with -DHEAPSCOPE_FUZZ=ON -DHEAPSCOPE_SANITIZE=address,undefined.
if(NOT HEAPSCOPE_FUZZ)
  return()
endif()

# NAME_fuzzer.cpp fuzzes a part of the viewer, from the files in the folders that follow. Its test tries a fixed
# number of inputs. It takes no hints from comparisons, which would put addresses into them and make each run another.
function(heapscope_fuzzer name part runs)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE heapscope_${part})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_compile_options(heapscope_${part} PRIVATE -fsanitize=fuzzer-no-link)
  add_dependencies(unit_tests ${name}_fuzzer)

  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/${name}_corpus)
  file(MAKE_DIRECTORY ${corpus})
  add_test(NAME ${name}_fuzzer COMMAND ${name}_fuzzer -seed=1 -runs=${runs} -use_cmp=0 -use_memmem=0 -reload=0
                                       -malloc_limit_mb=512 ${corpus} ${ARGN})
  set_tests_properties(${name}_fuzzer PROPERTIES LABELS unit TIMEOUT 900)
endfunction()

heapscope_fuzzer(trace trace 8000 ${PROJECT_SOURCE_DIR}/tests/traces)
heapscope_fuzzer(rings record 1000)
heapscope_fuzzer(core process 20000)
heapscope_fuzzer(heap_walk allocators 250)
target_compile_options(heapscope_trace PRIVATE -O1)  # its tests and its fuzzer handle millions of events
