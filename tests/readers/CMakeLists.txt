heapscope_test(readers sanitized)
