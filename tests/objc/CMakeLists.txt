heapscope_test(objc system)
