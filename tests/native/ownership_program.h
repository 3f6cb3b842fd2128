#pragma once

#include <string>
#include <vector>

namespace heapscope::test {

// A C++ program with random classes and a random graph of their objects. It ends by printing each object's address and
// whether its destructor ran. With an argument, it first lets go of the objects that it kept.
struct OwnershipProgram {
  std::string source;
  std::vector<std::vector<int>> owned;  // by object
  std::vector<int> kept;
};

OwnershipProgram generate_ownership_program(unsigned seed);

}  // namespace heapscope::test
