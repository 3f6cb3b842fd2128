heapscope_test(native system heapscope_analysis heapscope_readers)
target_sources(native_test PRIVATE builds.cpp ownership_program.cpp stated_leaks.cpp)
