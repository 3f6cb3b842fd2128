cmake_minimum_required(VERSION 3.25)
project(heapscope VERSION 0.2.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(CMAKE_BUILD_TYPE STREQUAL Release)
  option(CMAKE_UNITY_BUILD "Compile each folder as one file, which takes a third of the time" ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

option(BUILD_TESTING "Build the tests" ON)
option(HEAPSCOPE_FUZZ "Build the libFuzzer targets, which need Clang" OFF)
set(HEAPSCOPE_SANITIZE "" CACHE STRING "Sanitizers for the viewer and its tests, such as address,undefined")

# The build tree and an installation have one shape, so the program and the library find each other by a relative path.
set(HEAPSCOPE_LIBRARY_DIR lib)
set(HEAPSCOPE_PROGRAM_DIR bin)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(preload)
add_subdirectory(viewer)
add_subdirectory(viewer/packaging)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
