heapscope_test(bounded system)
