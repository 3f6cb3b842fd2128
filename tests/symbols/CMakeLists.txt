heapscope_test(symbols unit heapscope_symbols)
