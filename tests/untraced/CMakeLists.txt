heapscope_test(untraced system heapscope_trace)
