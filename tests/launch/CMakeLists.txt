heapscope_test(launch system)
