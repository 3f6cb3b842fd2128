find_package(Catch2 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Tests spend their time in the code under test, and would take longer to optimise than to run.
add_compile_options(-O0)

# Tests build programs with `clang` and `clang++`: Debian's, although a Swift toolchain brings its own.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/test-tools)
foreach(compiler clang clang++)
  find_program(path_of_${compiler} NAMES ${compiler}-14 ${compiler} HINTS /usr/bin)
  if(path_of_${compiler})
    file(CREATE_LINK ${path_of_${compiler}} ${PROJECT_BINARY_DIR}/test-tools/${compiler} SYMBOLIC)
  endif()
endforeach()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC heapscope_trace heapscope_names nlohmann_json::nlohmann_json Catch2::Catch2)
target_compile_definitions(test_support PUBLIC HEAPSCOPE_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
target_compile_definitions(test_support PRIVATE
  HEAPSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" HEAPSCOPE_BUILD_DIR="${PROJECT_BINARY_DIR}")

# ctest ends by naming the tests that lacked a tool.
set(left_out ${PROJECT_BINARY_DIR}/left-out.txt)
file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake
  "set(CTEST_CUSTOM_PRE_TEST \"truncate --size=0 '${left_out}'\")\nset(CTEST_CUSTOM_POST_TEST \"cat '${left_out}'\")\n")

add_custom_target(unit_tests)

# One test program for each folder, from the *_test.cpp files in it and in its folder for this processor.
# LABEL is `unit` for tests of the viewer's own code, which also run under sanitizers, `system` for those that trace
# programs, and `sanitized` for those that are meant for a sanitized heapscope.
function(heapscope_test name label)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp ${CMAKE_SYSTEM_PROCESSOR}/*_test.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE test_support ${ARGN})
  if(label STREQUAL unit)
    add_dependencies(unit_tests ${name}_test)
  endif()
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 900)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file ${folders})
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
