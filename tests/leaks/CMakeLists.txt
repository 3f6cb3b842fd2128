heapscope_test(leaks system)
