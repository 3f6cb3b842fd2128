heapscope_test(page unit heapscope_web)

# Debian's own Python, because that is the one that has python3-selenium.
add_test(NAME browser COMMAND /usr/bin/python3 -B -m unittest -v WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(browser PROPERTIES LABELS system TIMEOUT 900 ENVIRONMENT HEAPSCOPE_BUILD_DIR=${PROJECT_BINARY_DIR})
