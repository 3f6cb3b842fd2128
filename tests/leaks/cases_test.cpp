#include "support/cases.h"

#include "support/catch.h"

TEST_CASE("roots, pools and counts of C programs") { heapscope::test::check_cases("c"); }

TEST_CASE("pointers that a plain scan misses, and words that it must not trust") {
  heapscope::test::check_cases("roots");
}

TEST_CASE("growth by owner") { heapscope::test::check_cases("growth"); }
