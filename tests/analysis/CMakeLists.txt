heapscope_test(analysis unit heapscope_output)
