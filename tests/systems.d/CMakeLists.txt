# Not tests of this machine: the scripts in this folder run them.
add_executable(known_answers lib/known_answers.cpp)
target_link_libraries(known_answers PRIVATE test_support)
