# find_package(heapscope) gives:
#
#   heapscope::hooks     the header heapscope.h; there is no library to link
#   heapscope::program   the heapscope program
#
#   heapscope_leak_test(TEST [RECORD OPTION...] [CHECK OPTION...])
#     Runs TEST, an existing test of the current directory, under `heapscope record`, and adds the test TEST.leaks,
#     which is `heapscope check` on that trace. The options go to those two commands.
if(NOT TARGET heapscope::program)
  get_filename_component(heapscope_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_executable(heapscope::program IMPORTED)
  set_target_properties(heapscope::program PROPERTIES IMPORTED_LOCATION "${heapscope_prefix}/bin/heapscope")
  add_library(heapscope::hooks INTERFACE IMPORTED)
  set_target_properties(heapscope::hooks PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${heapscope_prefix}/include")
  unset(heapscope_prefix)
endif()

function(heapscope_leak_test test)
  cmake_parse_arguments(PARSE_ARGV 1 options "" "" "RECORD;CHECK")
  if(NOT TEST "${test}" OR options_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: heapscope_leak_test(TEST [RECORD OPTION...] [CHECK OPTION...]), after add_test(NAME TEST ...)")
  endif()
  get_target_property(program heapscope::program IMPORTED_LOCATION)
  string(HEX "${test}" key)
  string(REGEX REPLACE "[/%;]" "_" stem "${test}")
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${stem}")

  # CMake cannot change the command of a test, but ctest reads this file before it meets the test.
  file(WRITE "${stem}.heapscope.cmake"
    "include([==[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/record-tests.cmake]==])\n"
    "set(heapscope_recorder_${key} [==[${program};record;--force;-o;${stem}.heapscope;${options_RECORD};--]==])\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${stem}.heapscope.cmake")

  add_test(NAME "${test}.leaks" COMMAND "${program}" check "${stem}.heapscope" ${options_CHECK})
  set_property(TEST "${test}" APPEND PROPERTY FIXTURES_SETUP "${test}.heapscope")
  set_property(TEST "${test}.leaks" PROPERTY FIXTURES_REQUIRED "${test}.heapscope")
endfunction()
