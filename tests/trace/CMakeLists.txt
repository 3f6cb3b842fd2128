heapscope_test(trace unit)
target_sources(trace_test PRIVATE random_trace.cpp)
