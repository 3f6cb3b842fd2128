heapscope_test(crashes system)
