#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace heapscope {

// "4096", "1.5G", "512MiB", "200 kB". kB, MB, GB and TB are powers of 1000; KiB, MiB... and the bare letters are
// powers of 1024, as in ulimit and docker. These throw Error for anything else.
uint64_t parse_size(std::string_view text);
uint64_t parse_duration(std::string_view text);  // "200ms", "1.5s", "1m30s", "10" (seconds); gives nanoseconds
uint64_t parse_count(std::string_view text);     // "1500", "1,500", "2M"
double parse_percent(std::string_view text);     // "5%" and "5" give 0.05

std::string format_size(uint64_t bytes);            // "512 B", "1.50 MB"
std::string format_size_change(int64_t bytes);      // "+1.50 MB"
std::string format_count(uint64_t count);           // "1,234,567"
std::string format_count_change(int64_t count);     // "-1,234"
std::string format_duration(uint64_t nanoseconds);  // "12.3 ms"
std::string format_percent(double part, double whole);
std::string counted(uint64_t count, std::string_view noun, std::string_view plural = {});  // "1 block", "2 blocks"

}  // namespace heapscope
