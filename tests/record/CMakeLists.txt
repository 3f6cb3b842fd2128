heapscope_test(record unit heapscope_record)
