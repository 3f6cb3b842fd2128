heapscope_test(gobject system)
