heapscope_part(record heapscope_allocators heapscope_readers)
file(RELATIVE_PATH library_from_program /${HEAPSCOPE_PROGRAM_DIR} /${HEAPSCOPE_LIBRARY_DIR}/libheapscope.so)
target_compile_definitions(heapscope_record PRIVATE HEAPSCOPE_LIBRARY_FROM_PROGRAM="${library_from_program}")
# Without it, a prefetch for writing only fetches for reading. Every x86-64 processor accepts the instruction.
target_compile_options(heapscope_record PRIVATE -mprfchw)
