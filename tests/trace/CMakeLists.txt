heapscope_test(trace unit)
