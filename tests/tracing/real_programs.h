#pragma once

#include <vector>

#include "support/command.h"

namespace heapscope::test {

// Short jobs for programs from the distribution, which have neither frame pointers nor symbols.
inline const std::vector<Arguments> kRealPrograms = {
    {"/usr/bin/python3", "-S", "-c",
     "import json, re; print(len(json.dumps([re.sub('a+', str(i), 'banana') for i in range(999)])))"},
    {"sqlite3", ":memory:",
     "with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000) select count(distinct hex(i * i)) "
     "from n"},
    {"lua5.4", "-e", "local t = {} for i = 1, 5000 do t[i % 100 + 1] = {tostring(i)} end print(#t)"},
    {"jq", "-n", "[range(500) | {id: ., name: \"n\\(.)\"}] | group_by(.id % 7) | length"},
    {"clang", "-x", "c", "-fsyntax-only", "/usr/include/stdlib.h"},
};

}  // namespace heapscope::test
