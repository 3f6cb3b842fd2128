# Read by ctest, for heapscope_leak_test: puts `heapscope record` in front of the commands of the chosen tests.
# A second definition would make the first one `_add_test`, and lose ctest's own.
if(COMMAND _add_test)
  return()
endif()

function(add_test name)
  string(HEX "${name}" key)
  set(words "")
  foreach(word ${heapscope_recorder_${key}})
    string(APPEND words " [==[${word}]==]")
  endforeach()
  # One by one, since a list would drop empty arguments and split those with a semicolon.
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE 1 ${last})
    string(APPEND words " \"\${ARGV${index}}\"")
  endforeach()
  cmake_language(EVAL CODE "_add_test(\"\${name}\"${words})")
endfunction()
