heapscope_test(swift system)
