heapscope_test(commands system)
