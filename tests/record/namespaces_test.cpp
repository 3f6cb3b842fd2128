#include "process/namespaces.h"

#include <unistd.h>

#include "support/catch.h"

namespace heapscope::process {
namespace {

TEST_CASE("no descriptor is spent on the root of a process that sees our files") {
  CHECK_FALSE(open_foreign_root(getpid()));
}

}  // namespace
}  // namespace heapscope::process
