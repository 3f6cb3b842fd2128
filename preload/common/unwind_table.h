#pragma once

#include <libunwind.h>

#include <cstdint>
#include <optional>

namespace heapscope::protocol {

// The start of a module's .eh_frame_hdr, which a table of its functions follows.
struct UnwindTableHeader {
  uint32_t encodings, frames, count;

  // What libunwind needs to search the table for `ip`, if this header lies at `address`. Nothing unless it is of
  // version 1 with sorted 32-bit offsets, the one form that linkers write.
  std::optional<unw_dyn_info_t> describe(uint64_t address, unw_word_t ip) const {
    constexpr uint32_t kUsualEncodings = 0x3b031b01;
    if (encodings != kUsualEncodings) return std::nullopt;
    unw_dyn_info_t module = {.start_ip = ip, .end_ip = ip + 1, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    module.u.rti = {.segbase = address, .table_len = count, .table_data = address + sizeof *this};
    return module;
  }
};

}  // namespace heapscope::protocol
