add_test(NAME sweep COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/sweep.py --quick $<TARGET_FILE:heapscope>)
set_tests_properties(sweep PROPERTIES LABELS system TIMEOUT 900)
