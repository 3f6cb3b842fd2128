heapscope_test(packaging system)
