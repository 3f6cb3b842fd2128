heapscope_part(web heapscope_output)
