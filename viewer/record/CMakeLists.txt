heapscope_part(record heapscope_allocators heapscope_readers)
file(RELATIVE_PATH library_from_program /${HEAPSCOPE_PROGRAM_DIR} /${HEAPSCOPE_LIBRARY_DIR}/libheapscope.so)
target_compile_definitions(heapscope_record PRIVATE HEAPSCOPE_LIBRARY_FROM_PROGRAM="${library_from_program}")
target_compile_options(heapscope_record PRIVATE ${HEAPSCOPE_PREFETCH_OPTION})
