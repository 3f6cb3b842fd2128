#include "support/cases.h"
#include "support/catch.h"

TEST_CASE("programs that provoke a tracer run unchanged, and lose no event") {
  heapscope::test::check_cases("tracing");
}
