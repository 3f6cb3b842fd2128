# Not tests of this machine: the scripts in this folder run them.
add_executable(known_answers lib/known_answers.cpp lib/versions_test.cpp)
target_link_libraries(known_answers PRIVATE test_support)

add_executable(same_stacks arm/same_stacks.cpp)
target_link_libraries(same_stacks PRIVATE heapscope_trace)
target_include_directories(same_stacks PRIVATE ..)
