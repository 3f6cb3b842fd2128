heapscope_test(hints system)
