// Comes before every source of a sanitized build. Debian's Abseil is not instrumented, and part of a hash table's code
// is in that library. Headers that knew of the sanitizer would poison slots that the library never
// unpoisons, and lay tables out differently.
#pragma once

#include <absl/base/config.h>

#undef ABSL_HAVE_ADDRESS_SANITIZER
