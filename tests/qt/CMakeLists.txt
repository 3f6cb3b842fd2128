heapscope_test(qt system)
