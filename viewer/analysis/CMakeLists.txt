heapscope_part(analysis heapscope_trace heapscope_names absl::inlined_vector)
# GCC would pair counts with bytes in vector registers, whose loads then wait for the scalar stores before them.
target_compile_options(heapscope_analysis PRIVATE -fno-tree-slp-vectorize)
