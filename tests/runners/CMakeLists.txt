heapscope_test(runners system)
