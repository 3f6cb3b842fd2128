# Without it, a prefetch for writing only fetches for reading. Every x86-64 processor accepts the instruction.
set(HEAPSCOPE_PREFETCH_OPTION -mprfchw)
set(HEAPSCOPE_BIT_COUNT_OPTION -mpopcnt)
