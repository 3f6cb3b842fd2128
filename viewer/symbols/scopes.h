#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "symbols/die.h"

namespace heapscope::symbols {

// Finds the namespaces, classes and functions that entries stand in.
class Scopes {
 public:
  std::vector<Die> around(const Die& die);  // from the outermost to the entry's parent
  Die parent(const Die& die);               // of its declaration; none at the level of the unit
  std::string qualified_name(const Die& die);
  std::string_view own_name(
      const Die& die);  // a class has its template arguments, also where the entry leaves them out

 private:
  absl::flat_hash_map<const void*, std::vector<Die>> children_;
  absl::node_hash_map<const void*, std::string> completed_names_;
};

}  // namespace heapscope::symbols
