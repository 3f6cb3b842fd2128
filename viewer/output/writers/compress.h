#pragma once

#include <string>
#include <string_view>

namespace heapscope::output {

std::string gzip_compressed(std::string_view plain);
std::string zlib_compressed(std::string_view plain);

}  // namespace heapscope::output
