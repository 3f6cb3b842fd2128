# libunwind's own dependency exports _Unwind_*, but is loaded after libgcc_s, so exceptions do not go through it.
heapscope_part(snapshot heapscope_process heapscope_names ${LIBUNWIND_ACCESSORS})
