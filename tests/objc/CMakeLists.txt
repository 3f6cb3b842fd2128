heapscope_test(objc system heapscope_readers)
