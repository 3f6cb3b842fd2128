heapscope_test(image unit heapscope_record)
