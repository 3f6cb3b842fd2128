heapscope_test(leaks system heapscope_platform)
