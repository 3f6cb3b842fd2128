# Names are compared and sorted as on x86-64, so that a trace reads the same on both.
add_compile_options(-fsigned-char)
