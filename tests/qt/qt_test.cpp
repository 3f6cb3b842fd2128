#include "support/cases.h"
#include "support/catch.h"

TEST_CASE("Qt 5 and Qt 6") { heapscope::test::check_cases("qt"); }
