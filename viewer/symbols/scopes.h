#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "symbols/die.h"

namespace heapscope::symbols {

// Finds the namespaces, classes and functions that entries stand in.
class Scopes {
 public:
  std::vector<Die> around(const Die& die);  // from the outermost to the entry's parent
  Die parent(const Die& die);               // of its declaration; none at the level of the unit
  std::string qualified_name(const Die& die);

 private:
  absl::flat_hash_map<const void*, std::vector<Die>> children_;
};

}  // namespace heapscope::symbols
