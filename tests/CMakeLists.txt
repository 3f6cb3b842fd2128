find_package(Catch2 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC heapscope_support nlohmann_json::nlohmann_json Catch2::Catch2)
target_compile_definitions(test_support PUBLIC HEAPSCOPE_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
target_compile_definitions(test_support PRIVATE
  HEAPSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" HEAPSCOPE_BUILD_DIR="${PROJECT_BINARY_DIR}")

# One test program for each folder, from the *_test.cpp files in it. LABEL is `unit` for tests of the viewer's own
# code, which also run under sanitizers, and `system` for those that trace programs.
function(heapscope_test name label)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*_test.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE test_support ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 900)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file ${folders})
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
