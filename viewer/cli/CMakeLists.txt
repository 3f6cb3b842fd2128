find_package(CLI11 REQUIRED)

heapscope_part(cli heapscope_record heapscope_web)
target_link_libraries(heapscope_cli PRIVATE CLI11::CLI11)
# Parsing a command line takes microseconds either way, and optimising CLI11 is the slowest step of the build.
set_source_files_properties(parse.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(heapscope main.cpp)
if(NOT HEAPSCOPE_SANITIZE)  # which has an operator new of its own
  target_sources(heapscope PRIVATE huge_pages.cpp)
endif()
target_link_libraries(heapscope PRIVATE heapscope_cli)
# Each library that is loaded adds to the start of every command.
target_link_options(heapscope PRIVATE LINKER:--as-needed)
set_target_properties(heapscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${HEAPSCOPE_PROGRAM_DIR})
install(TARGETS heapscope RUNTIME DESTINATION ${HEAPSCOPE_PROGRAM_DIR})
