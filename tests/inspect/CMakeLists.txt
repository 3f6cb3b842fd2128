heapscope_test(inspect system)
