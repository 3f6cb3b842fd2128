heapscope_test(crates system)
