#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "analysis/stacks/calls.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

// All text from here is printable.
std::string call_text(const analysis::Calls& calls, const analysis::Call& call);  // "Tree::grow  tree.cpp:14"
std::string site_text(const analysis::Calls& calls, trace::StackId stack);        // "Tree::grow (tree.cpp:14)"
std::string site_text(const analysis::Calls& calls, const analysis::Call& call);

// The site after `lead`, or nothing for a block without a stack.
std::string origin_text(const analysis::Calls& calls, std::string_view lead, trace::StackId stack);

std::string responsible_function_text(const analysis::Calls& calls, trace::StackId stack);  // "Tree::grow  tree.cpp"

// A stack for a person, innermost first, in at most `limit` lines. Allocator wrappers, library frames, recursion and
// the start of the thread are folded.
std::vector<std::string> stack_lines(const analysis::Calls& calls, trace::StackId stack, size_t limit = 6);

// For each of several rows, what distinguishes it from the others that have the same text: the call of its stack that
// is rarest among theirs, as in "parse (lexer.c:12)". Empty for a row whose text is unique.
std::vector<std::string> distinguishing_calls(const analysis::Calls& calls,
                                              const std::vector<std::pair<std::string, trace::StackId>>& rows);

// Writes stacks as lists of {function, file, line, module}, with nothing folded. Each frame is encoded once.
class StackJson {
 public:
  explicit StackJson(const trace::Catalog& catalog) : catalog_(catalog) {}
  void write(JsonWriter& json, trace::StackId stack);

 private:
  const trace::Catalog& catalog_;
  std::vector<std::string> frames_;
};

}  // namespace heapscope::output
