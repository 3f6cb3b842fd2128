heapscope_test(tracing system)
