heapscope_test(packaging system)
target_sources(packaging_test PRIVATE shown_output.cpp)
