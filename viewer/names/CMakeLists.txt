find_library(HEAPSCOPE_IBERTY iberty REQUIRED)
heapscope_part(names heapscope_support heapscope_protocol ${HEAPSCOPE_IBERTY})
