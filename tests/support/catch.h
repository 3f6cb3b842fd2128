#pragma once

// Debian 12 has Catch2 2, and Debian 13 has Catch2 3.
#if HEAPSCOPE_CATCH_MAJOR >= 3
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif
