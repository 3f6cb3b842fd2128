heapscope_test(cores system heapscope_process)
